# toolgate itself says what may come next. Where it offers nothing, a file's name is completed.
function __toolgate_offers
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    $words[1] --complete $words[2..-1] "$typed" 2>/dev/null | string match '*'
end
complete -c toolgate -f -n '__toolgate_offers >/dev/null' -a '(__toolgate_offers)'
