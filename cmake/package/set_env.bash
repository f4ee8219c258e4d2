# Source this to put the package that it is part of first in the search path.
_vendor_dir=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]:-$0}")/.." >/dev/null && pwd)
case "${ASCEND_CUSTOM_OPP_PATH:-}:" in
"$_vendor_dir":*) ;;
*) ASCEND_CUSTOM_OPP_PATH="$_vendor_dir${ASCEND_CUSTOM_OPP_PATH:+:$ASCEND_CUSTOM_OPP_PATH}" ;;
esac
export ASCEND_CUSTOM_OPP_PATH
unset _vendor_dir
