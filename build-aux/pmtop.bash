# shellcheck shell=bash
# Completion for pmtop(1). Options, sets, columns and events come from pmtop itself.

_pmtop_names() {
	local tables=()
	[[ ! $COMP_LINE =~ --tables[=\ ]+([^ ]+) ]] || tables=(--tables "${BASH_REMATCH[1]}")
	"${COMP_WORDS[0]}" "${tables[@]}" list "$1" 2>/dev/null | awk '/^[^ ]/ { print $1 }'
}

_pmtop() {
	# bash splits words at colons and equals signs, so they are taken from the line.
	local line=${COMP_LINE:0:COMP_POINT} names='' head='' before word previous
	word=${line##* }
	read -ra before <<<"${line%"$word"}"
	previous=${before[${#before[@]} - 1]}
	COMPREPLY=()
	if [[ $word == --*=* ]]; then
		previous=${word%%=*} word=${word#*=}
	fi
	case $previous in
	--) mapfile -t COMPREPLY < <(compgen -c -- "$word") && return ;;
	-S | --set) names=$(_pmtop_names sets) ;;
	-s | --sort) names=$(_pmtop_names columns) ;;
	-e | --event | --events | explain)
		head=${word%"${word##*[,\{]}"}
		names=$(_pmtop_names events)
		;;
	-M | --metrics)
		head=${word%"${word##*,}"}
		names=$(_pmtop_names metrics)
		;;
	--by) names='process thread tree command user cgroup cpu' ;;
	--format) names='table csv json prometheus folded pprof' ;;
	-u | --user) names=$(compgen -u) ;;
	why) names=$(cat /proc/[0-9]*/comm 2>/dev/null | sort -u) ;;
	list) names='events metrics sets columns' ;;
	-*) [[ $word == -* ]] || return ;;&
	*)
		[[ $line != *' -- '* ]] || return
		local subcommand=()
		[[ ${before[1]-} != stat ]] || subcommand=(stat)
		names=$("${COMP_WORDS[0]}" "${subcommand[@]}" --help | grep -oE -- '--[a-z][a-z-]+' | sort -u)
		if [[ ! ${subcommand[*]} ]]; then
			names+=' why list explain doctor stat compare diff'
		elif [[ $word != -* ]]; then
			names=$(compgen -c -- "$word")
		fi
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -P "$head" -W "$names" -- "${word#"$head"}")
	COMPREPLY=("${COMPREPLY[@]#"${word%"${word##*[:=]}"}"}")
}

complete -o default -F _pmtop pmtop
