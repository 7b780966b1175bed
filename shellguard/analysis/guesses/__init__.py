"""Best guesses at what an opaque line changes outside its workspace, as in `find ~/notes | xargs gzip`.

A guess only adds targets. It never removes a doubt, and is kept small so that it does not get a command refused.
"""
