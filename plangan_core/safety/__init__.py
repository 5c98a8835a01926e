"""The safety layer, which stands between every controller and the arm. It needs numpy alone."""
