#compdef toolgate
# toolgate itself says what may come next. Where it offers nothing, a file's name is completed.
local -a offers=(${(f)"$($words[1] --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
offers=(${offers/$'\t'/:})
_describe toolgate offers || _files
