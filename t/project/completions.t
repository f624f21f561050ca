#!/bin/bash
# The installed completions, by pressing Tab in a real bash and a real zsh.
. "$(dirname "$0")/../lib.sh"
need_commands zsh

PREFIX=$PWD/usr DESTDIR='' BIN=$BIN "$ROOT/scripts/install" install || exit
mkdir work work/folder
touch work/file.s

# press SHELL LINE...: for each line, what the shell makes of it at a Tab. zsh lends the terminal.
press() {
  local setup
  case $1 in
    bash)
      # shellcheck disable=SC2016
      setup='. ../usr/share/bash-completion/completions/nvptx-run
        show() { echo "<<$READLINE_LINE>>" >>../answers; READLINE_LINE=; }; bind -x "\"\C-t\": show"'
      ;;
    zsh)
      # shellcheck disable=SC2016
      setup='fpath=($PWD/../usr/share/zsh/site-functions $fpath); autoload -U compinit; compinit -u -D
        show() { print -r "<<$BUFFER>>" >>../answers; BUFFER=; }; zle -N show; bindkey -e; bindkey "^T" show'
      ;;
  esac
  echo "$setup" >setup
  : >answers
  # shellcheck disable=SC2016
  (cd work && INPUTRC=/dev/null TERM=vt100 HISTFILE=/dev/null timeout 300 zsh -fc '
    zmodload zsh/zpty
    [[ $1 == bash ]] && zpty shell bash --norc -i || zpty shell zsh -f -i
    zpty -w shell ". ../setup; PS1=rea\dy"
    zpty -r shell seen "*ready*"
    for line in "${@:2}"; do
      zpty -w -n shell "$line"$'\''\t\C-t'\''
      (( ++sent ))
      until (( $(wc -l <../answers) == sent )); do while zpty -rt shell seen; do :; done; sleep 0.01; done
    done
    zpty -d shell' zsh "$@")
  sed 's/^<<//; s/[ =]*>>$//' answers
}

cases=(
  'nvptx-run --dev|nvptx-run --device'
  'nvptx-run --device=cu|nvptx-run --device=cuda'
  'nvptx-none-run --device a|nvptx-none-run --device auto'
  'nvptx-run -g fi|nvptx-run -g file.s'
  'nvptx-run --lanes fi|nvptx-run --lanes fi'
  'nvptx-as -o fi|nvptx-as -o file.s'
  'nvptx-ld -L f|nvptx-ld -L folder/'
  'nvptx-ld --library-order=s|nvptx-ld --library-order=sorted'
  'nvptx-ld --as-nee|nvptx-ld --as-needed'
  'nvptx-ld --build-i|nvptx-ld --build-id'
  'nvptx-ld --build-id fi|nvptx-ld --build-id file.s'
  'nvptx-clcc -cl-fp32|nvptx-clcc -cl-fp32-correctly-rounded-divide-sqrt'
  'nvptx-none-as -m s|nvptx-none-as -m sm_'
  'nvptx-verify --arch=sm_75,s|nvptx-verify --arch=sm_75,sm_'
  'nvptx-clcc -cl-nv-arch s|nvptx-clcc -cl-nv-arch sm_'
  'nvptx-extract -m s|nvptx-extract -m sm_'
  'nvptx-arch sm|nvptx-arch sm_'
  'nvptx-clcc --backend=cl|nvptx-clcc --backend=clang'
  'nvptx-clcc --compiler-path=fi|nvptx-clcc --compiler-path=file.s'
)
for path in usr/bin/*; do
  [ -L "$path" ] || cases+=("${path##*/} --hel|${path##*/} --help")
done
for shell in bash zsh; do
  mapfile -t answers < <(press $shell "${cases[@]%|*}")
  for i in "${!cases[@]}"; do is "$shell: ${cases[i]%|*}" "${answers[i]:-no answer}" "${cases[i]#*|}"; done
done
is 'asking for the choices does no work' "$(ls work)" $'file.s\nfolder'
finish
