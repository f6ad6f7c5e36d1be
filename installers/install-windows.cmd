@echo off
rem Double-click this to install or upgrade GEM-V Desktop.
powershell -NoProfile -ExecutionPolicy Bypass -File "%~dp0find-python.ps1" %*
set status=%errorlevel%
pause
exit /b %status%
