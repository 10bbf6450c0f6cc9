@echo off
rem Opens the course in JupyterLab. If uv is absent, this asks before it installs uv.
setlocal
title Missing data in regression
pushd "%~dp0" || exit /b 1

if not exist pyproject.toml (
    echo Unpack the ZIP first: right-click it and choose Extract All. Then start this file there.
    goto failure
)

set "PATH=%PATH%;%USERPROFILE%\.local\bin"
where /q uv
if not errorlevel 1 goto launch

echo The course needs uv, a free program that installs Python and the course's libraries.
echo Its installer comes from https://astral.sh/uv, writes to .local\bin in your user directory,
echo and adds that directory to your PATH.
choice /c YN /m "Install uv now"
if not "%errorlevel%"=="1" (
    echo Nothing was installed. START-HERE.html lists other ways to start.
    goto failure
)
set "UV_INSTALL_DIR=%USERPROFILE%\.local\bin"
powershell -NoProfile -ExecutionPolicy Bypass -Command "irm https://astral.sh/uv/install.ps1 | iex"
where /q uv
if errorlevel 1 (
    echo uv could not be installed. Check your internet connection, and try again.
    goto failure
)

:launch
echo Starting the course. The first start downloads its libraries, and takes a few minutes.
echo Keep this window open while you work.
rem One block, which cmd reads at once: a new handout may replace this file while the course runs.
(
    uv run missingkit lab %*
    if not errorlevel 1 exit /b 0
    echo The course stopped. The lines above say why.
    pause
    exit /b 1
)

:failure
pause
exit /b 1
