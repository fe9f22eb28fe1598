"""An hour of training on the contest folder, then `submit`."""

import json

from common import MODELS, arguments, print_table, termnmt, trained

if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument(
        "--model", choices=[name for name in MODELS if "contest" in name], default="contest-60"
    )
    args = parser.parse_args()
    model, _ = trained(args.data, args.work, args.model)
    run = termnmt("submit", args.data / "contest", "--model", model, "-o", args.work / "submit.txt")
    scores = json.loads((args.work / "submit.txt.json").read_text("utf-8"))["scores"]
    guided, plain = scores["dev"]["bleu"], scores["dev_without_terms"]["bleu"]
    rows = [
        (f"BLEU on the {scores['dev']['lines']} dev lines not tuned on", "22", f"{guided:.2f}"),
        ("Gain over the same model without the dictionary", "1.5", f"{guided - plain:.2f}"),
        ("`submit`, tuning included", "180 s", f"{run.seconds:.0f} s"),
    ]
    print_table(["What", "Target", "Measured"], rows)
