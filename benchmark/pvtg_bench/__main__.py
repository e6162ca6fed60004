from pvtg_bench.cli import main

main()
