from axqua.cli.main import main

main()
