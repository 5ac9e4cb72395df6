# bash completion for evprof. Commands and options come from `evprof [NAME] --describe`.

_evprof_words() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

_evprof_paths() {
	compopt -o filenames 2>/dev/null
	mapfile -t COMPREPLY < <(compgen "$@")
}

# _evprof_value VALUE TYPED, where VALUE is as --help shows it.
_evprof_value() {
	local value=${1#\[}
	value=${value%\]}
	case $value in
	*FILE* | *PATH*) _evprof_paths -f -- "$2" ;;
	*DIR*) _evprof_paths -d -- "$2" ;;
	EVENTS)
		local before=${2%"${2##*[,\{]}"}
		mapfile -t COMPREPLY < <(compgen -P "$before" -W \
			"$("$evprof" list --format names 2>/dev/null | grep -v :)" -- "${2#"$before"}")
		;;
	USER) mapfile -t COMPREPLY < <(compgen -u -- "$2") ;;
	PID*) _evprof_words "$(cd /proc && echo [0-9]*)" "$2" ;;
	[[:lower:]]*\|*) _evprof_words "${value//|/ }" "$2" ;;
	esac
}

# What follows the options of record and stat, from the word of that number on.
_evprof_program() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	elif (($1 == COMP_CWORD)); then
		_evprof_paths -c -- "${COMP_WORDS[COMP_CWORD]}"
	else
		_evprof_paths -f -- "${COMP_WORDS[COMP_CWORD]}"
	fi
}

_evprof() {
	local evprof=${COMP_WORDS[0]/#\~/$HOME} typed=${COMP_WORDS[COMP_CWORD]}
	COMPREPLY=()
	if ((COMP_CWORD == 1)) || [[ $COMP_CWORD == 2 && ${COMP_WORDS[1]} == help ]]; then
		_evprof_words "$("$evprof" --describe 2>/dev/null | cut -f2) help --help --version" "$typed"
		return
	fi

	local kind letter name value runs_program='' options=''
	local -A value_of
	while IFS=$'\t' read -r kind letter name value _; do
		[[ $kind != runs-program ]] || runs_program=1
		[[ $kind == option ]] || continue
		[[ $name == - ]] && options+=" $letter" || options+=" $name"
		value_of[$letter]=$value
		value_of[$name]=$value
	done < <("$evprof" "${COMP_WORDS[1]}" --describe 2>/dev/null)
	value_of[-]=-

	# bash makes words of = and :, so only the line itself tells which words touch.
	local i word option='' awaited='' ended='' rest=${COMP_LINE#*"${COMP_WORDS[0]}"} touches
	rest=${rest#*"${COMP_WORDS[1]}"}
	for ((i = 2; i <= COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		[[ $rest == [[:space:]]* ]] && touches='' || touches=1
		rest=${rest#*"$word"}
		if [[ $touches ]]; then
			[[ $word != = || ! $option ]] || awaited=${value_of[$option]-}
			continue
		fi
		awaited=${option:+${value_of[$option]-}}
		[[ $awaited != - && $awaited != \[* && ${COMP_WORDS[i - 1]} == "$option" ]] || awaited=''
		option=''
		if [[ $awaited ]]; then
			continue
		elif [[ $word == -- && $i != "$COMP_CWORD" && ! $ended ]]; then
			ended=1
		elif [[ $word == -* && ! $ended ]]; then
			option=$word
		elif [[ $runs_program ]]; then
			_evprof_program "$i"
			return
		fi
	done

	if [[ $awaited ]]; then
		_evprof_value "$awaited" "${typed#=}"
	elif [[ $option ]]; then
		_evprof_words "$options" "$typed"
	else
		_evprof_paths -f -- "$typed"
	fi
}

complete -F _evprof evprof
