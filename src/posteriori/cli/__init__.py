"""The command line. Start with `app`, which has one function for each command.

`arguments` and `data` read the flags, `display` and `description` print, and `outputs` keeps a
command from replacing a file that it should not. Commands call the engine directly where they can,
so that those which only use a saved model never wait for scikit-learn.
"""
