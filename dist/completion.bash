# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
# Bash completion for cpuflight. Commands and options come from its own help.

_cpuflight() {
	local program=${1/#\~/$HOME} command=${COMP_WORDS[1]} word=$2 before=$3 words

	# Bash takes --level=calls for three words.
	if [ "$before" = = ]; then
		before=${COMP_WORDS[COMP_CWORD - 2]}
	elif [ "${COMP_WORDS[COMP_CWORD]}" = = ]; then
		word=
	fi

	case $COMP_CWORD:$command:$before:$word in
	1:* | 2:help:*)
		words="$("$program" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p') --help --version" ;;
	*:run:--:*) words=$(compgen -c -- "$word") ;;
	*:run:--errno:*)
		word=${word^^}
		words="EPERM ENOENT ESRCH EIO ENXIO E2BIG ENOEXEC EBADF EAGAIN ENOMEM EACCES EFAULT
			EBUSY EEXIST EXDEV ENODEV ENOTDIR EISDIR EINVAL ENOTTY ENOSPC EROFS ERANGE
			ENOSYS ENODATA EPROTO EOVERFLOW EMSGSIZE EOPNOTSUPP EADDRINUSE ETIMEDOUT" ;;
	*:selftest:--test:*) words=$("$program" selftest --list 2>/dev/null) ;;
	*:export:--format:*) words="perf perfetto chrome raw" ;;
	*:show:--format:*) words="text json addresses" ;;
	*:--format:*) words="text json" ;;
	*:--level:*) words="calls branches insns switches" ;;
	*:--by:*) words="thread function entry caller path" ;;
	*:--decoder:*) words="fast libipt opencsd" ;;
	*:--cpu:* | *:--cpu-model:* | *:--last:* | *:--around:* | *:--pid:* | *:--depth:* | \
	*:--since:* | *:--until:* | *:--comm:* | *:--module:* | *:--address:* | *:--skip:* | \
	*:--parameters:* | \
	*:--function:* | *:--hide:* | *:--interval:* | *:--timeout:* | *:--max-size:*) ;;
	*:*:*:-*)
		words="$("$program" "$command" --help 2>/dev/null | sed '/^Example/,$d' |
			grep -Eo ' (-o|--[a-z-]+)' | sort -u) --help"
		words=${words/ -o/ -o --output} ;;
	*) compopt -o default 2>/dev/null ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -F _cpuflight cpuflight
