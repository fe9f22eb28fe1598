"""Recurrent training speed, against JoeyNMT with the same shape, subwords and batch size."""

import msgspec

from common import arguments
from peers.throughput import Throughput, print_speeds
from termnmt.models.presets import PRESETS

if __name__ == "__main__":
    args = arguments(__doc__).parse_args()
    for preset in ("lstm-luong", "bigru-bahdanau"):
        shape = msgspec.structs.replace(PRESETS[preset].shape, bidirectional=True)  # JoeyNMT runs no other
        print_speeds(Throughput(args.data, args.work, preset, shape))
