#!/bin/sh
# Opens the course in JupyterLab. If uv is absent, this asks before it installs uv.

exit_with_message() {
    printf '\n%s\nPress Enter to close this window.\n' "$1"
    read -r _
    exit 1
}

cd -- "$(dirname -- "$0")" || exit 1
launcher="$PWD/${0##*/}"

# A Linux file manager starts a script with no terminal, where no prompt would be visible.
if [ ! -t 0 ] && [ "${1-}" != --in-terminal ] && [ -n "${DISPLAY-}${WAYLAND_DISPLAY-}" ]; then
    for terminal in "x-terminal-emulator -e" "gnome-terminal --" "ptyxis --" "konsole -e" \
        "xfce4-terminal -x" "xterm -e"; do
        if command -v "${terminal% *}" >/dev/null; then
            exec "${terminal% *}" "${terminal#* }" sh "$launcher" --in-terminal "$@"
        fi
    done
fi
if [ "${1-}" = --in-terminal ]; then
    shift
fi

if [ ! -f pyproject.toml ]; then
    exit_with_message "Unpack the whole ZIP first, and start this file from the unpacked directory."
fi

PATH="$PATH:$HOME/.local/bin:$HOME/.cargo/bin"
if ! command -v uv >/dev/null; then
    echo "The course needs uv, a free program that installs Python and the course's libraries."
    echo "Its installer comes from https://astral.sh/uv, writes to $HOME/.local/bin,"
    echo "and adds that directory to your PATH."
    printf 'Install uv now? Type y or n, then press Enter: '
    read -r answer
    case "$answer" in
        [yY] | [yY][eE][sS]) ;;
        *) exit_with_message "Nothing was installed. START-HERE.html lists other ways to start." ;;
    esac
    url=https://astral.sh/uv/install.sh
    # The installer runs only if it was downloaded completely.
    if installer=$(curl -LsSf "$url" || wget -qO- "$url"); then
        printf '%s\n' "$installer" | UV_INSTALL_DIR="$HOME/.local/bin" sh
    fi
    if ! command -v uv >/dev/null; then
        exit_with_message "uv could not be installed. Check your internet connection, and try again."
    fi
fi

echo "Starting the course. The first start downloads its libraries, and takes a few minutes."
echo "Keep this window open while you work."
uv run missingkit lab "$@" || exit_with_message "The course stopped. The lines above say why."
