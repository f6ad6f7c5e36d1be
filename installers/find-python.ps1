# Runs install.py with a suitable Python, and installs one for this user if there is none.
Set-StrictMode -Version 3

function Find-Python {
    # The launcher "py" and the PATH do not know of a Python that was installed a moment ago.
    $own = Get-ChildItem "$env:LOCALAPPDATA\Programs\Python\Python3*\python.exe" -ErrorAction SilentlyContinue
    $trial = 'import sys; sys.exit(not (3, 11) <= sys.version_info < (3, 15) or sys.maxsize < 2**32)'
    foreach ($candidate in @($own | ForEach-Object { $_.FullName }) + 'py', 'python') {
        if (Get-Command $candidate -ErrorAction SilentlyContinue) {
            & $candidate -c $trial *> $null
            if ($LASTEXITCODE -eq 0) { return $candidate }
        }
    }
    return $null
}

$python = Find-Python
if (-not $python -and (Get-Command winget -ErrorAction SilentlyContinue)) {
    Write-Output 'Installing Python for this user.'
    winget install --exact --id Python.Python.3.13 --source winget --scope user
    $python = Find-Python
}
if (-not $python) {
    Write-Output 'Install Python 3.13 from the page that opens now, then start this installer again.'
    Start-Process 'https://www.python.org/downloads/windows/'
    exit 1
}
& $python -B (Join-Path $PSScriptRoot 'install.py') @args
exit $LASTEXITCODE
