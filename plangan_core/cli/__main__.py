from plangan_core.cli import main

raise SystemExit(main())
