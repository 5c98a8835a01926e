"""Learn where the object can go from logs that need hold no actions (Causal InfoGAN), and write DIR/routes.onnx."""

import argparse
import time
from typing import Any

from plangan_core.arguments import add_out_argument, add_seed_argument, whole_number
from plangan_core.causal_infogan.routes import ROUTES_FILE
from plangan_core.tasks import get_task

UPDATES = 3000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="+", metavar="DATA", help="rosbag2 recordings or Minari datasets")
    add_out_argument(parser)
    add_seed_argument(parser)
    parser.add_argument(
        "--task", default="fetch_push", metavar="TASK", help="of the data, such as a cell file; default: %(default)s"
    )
    parser.add_argument(
        "--updates", type=whole_number(1, 10**7), default=UPDATES, metavar="N", help="default: %(default)s"
    )


def run(args: argparse.Namespace) -> dict[str, Any]:
    began, task = time.monotonic(), get_task(args.task)

    from plangan_core.causal_infogan.route_learning import learn_routes
    from plangan_core.data.sources import load_tracks
    from plangan_core.training.run import new_folder

    tracks = [track for source in args.data for track in load_tracks(source, task)]
    with new_folder(args.out):
        learn_routes(tracks, task.spec, args.seed, args.updates, args.out / ROUTES_FILE)
    return {"routes": str(args.out / ROUTES_FILE), "seconds": time.monotonic() - began}
