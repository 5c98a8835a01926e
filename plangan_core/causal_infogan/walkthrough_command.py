"""Give the waypoints that a routes file knows from a start to a target, and draw them."""

import argparse
from typing import Any

import numpy as np

from plangan_core.arguments import add_picture_argument, number, user_path
from plangan_core.causal_infogan.routes import Routes
from plangan_core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("routes", type=user_path, metavar="ROUTES", help="what `plangan learn-routes` wrote")
    for end in ("--start", "--target"):
        parser.add_argument(end, nargs="+", type=number(-1e6, 1e6), required=True, metavar="M", help="x y, or x y z")
    add_picture_argument(parser, "draw it from above")


def run(args: argparse.Namespace) -> dict[str, Any]:
    routes = Routes.load(args.routes)
    if not all(len(point) in (2, 3) for point in (args.start, args.target)):
        raise InputError("--start and --target each take x and y, or x, y and z")
    start, target = (routes.task.goals.resolve(np.append(point, 0)[:3]) for point in (args.start, args.target))
    waypoints = routes.plan(start, target)
    if args.picture:
        from plangan_core.viz.routes import draw_walkthrough

        draw_walkthrough(
            routes.trail, routes.walkthrough(start, target), np.vstack([start, waypoints, target]), args.picture
        )
    return {"waypoints": waypoints.round(4).tolist()}
