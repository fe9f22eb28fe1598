"""Installs the peers, runs them and termnmt in turn on the same work, and prints the ratios."""

from common import arguments
from peers import training, translation

if __name__ == "__main__":
    parser, parts = arguments(__doc__), (*translation.PARTS, *training.PARTS)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--bleu", type=float, default=training.GOAL, help="the goal of the race")
    parser.add_argument(
        "--most-minutes", type=float, default=training.MOST_MINUTES, help="when a racer gives up"
    )
    given = parser.parse_args()
    if "translation" in given.only:
        translation.trained_models(given.data, given.work)
    if "t5" in given.only:
        translation.t5_small(given.data, given.work)
    training.main(**vars(given))
