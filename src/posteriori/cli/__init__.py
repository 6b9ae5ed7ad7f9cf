"""The command line. Start with `app`, which lists the commands.

They are in `fitting`, `predicting`, `checking`, `showing` and `changing`. `flags`, `arguments` and
`data` read the flags, `display` and `description` print, and `outputs` keeps a command from
replacing a file that it should not. Heavy imports wait inside the commands, so that `--help` is
quick, and those which only use a saved model never wait for scikit-learn.
"""
