from gemv_desktop.cli import main

main()
