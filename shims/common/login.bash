# A login shell's profile may replace PATH. shellguard-bash names this file in BASH_ENV, which bash reads after the
# profile, to put the shims back.
case :$PATH: in :"${BASH_SOURCE%/*}":*) ;; *) PATH=${BASH_SOURCE%/*}:$PATH ;; esac
unset BASH_ENV
