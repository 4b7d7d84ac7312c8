from perdure.cli import main

raise SystemExit(main())
