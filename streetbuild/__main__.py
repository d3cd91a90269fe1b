from streetbuild.cli import main

main()
