"""The command that compiles every loop ahead of its first use."""


def compile_loops() -> None:
    """Compile ahead what large tables need.

    The first fit of a large table compiles some loops, and keeps them for later runs. This command
    compiles them all now, which takes a minute or two, and prints the folder that holds them. Run
    it when you build a container's image. The variable `NUMBA_CACHE_DIR` chooses another folder.

    For example:

        posteriori compile
    """
    from posteriori.cli import display
    from posteriori.cli.warming import warm_up
    from posteriori.kernels.jit import folders_in_use, ignore_own_cache

    ignore_own_cache()
    with display.progress():
        warm_up()
    if not (folders := folders_in_use()):
        raise ValueError(
            "The compiled loops could not be saved. Set NUMBA_CACHE_DIR to a folder that this "
            "account can write to."
        )
    for folder in folders:
        display.print_exactly(f"Compiled loops are kept in {folder}\n")
