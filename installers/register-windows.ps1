# Adds or removes the shortcut, the file type, the gemv command and the uninstaller, for this user alone.
# desktop_windows.py runs this, and gives it its values as environment variables.
Set-StrictMode -Version 3
$ErrorActionPreference = 'Stop'

$shortcutPath = Join-Path ([Environment]::GetFolderPath('Programs')) "$env:GEMV_NAME.lnk"
$commandPath = Join-Path $env:LOCALAPPDATA 'Microsoft\WindowsApps\gemv.exe'  # on every user's PATH
$type = 'GEMVDesktop.Project'
$suffixKey = 'Software\Classes\.gemv'
$typeKey = "Software\Classes\$type"
$appKey = 'Software\Microsoft\Windows\CurrentVersion\Uninstall\gemv-desktop'
$registry = [Microsoft.Win32.Registry]::CurrentUser

if ($env:GEMV_ACTION -eq 'remove') {
    foreach ($key in $suffixKey, $typeKey, $appKey) { $registry.DeleteSubKeyTree($key, $false) }
    Remove-Item -LiteralPath $shortcutPath, $commandPath -ErrorAction SilentlyContinue
    exit 0
}

$shortcut = (New-Object -ComObject WScript.Shell).CreateShortcut($shortcutPath)
$shortcut.TargetPath = $env:GEMV_PROGRAM
$shortcut.Arguments = $env:GEMV_ARGUMENTS
$shortcut.IconLocation = $env:GEMV_ICON
$shortcut.Description = $env:GEMV_PURPOSE
$shortcut.WorkingDirectory = [Environment]::GetFolderPath('MyDocuments')
$shortcut.Save()

$registry.CreateSubKey($suffixKey).SetValue('', $type)
$registry.CreateSubKey($typeKey).SetValue('', 'GEM-V project')
$registry.CreateSubKey("$typeKey\DefaultIcon").SetValue('', $env:GEMV_ICON)
$registry.CreateSubKey("$typeKey\shell\open\command").SetValue('', "`"$env:GEMV_PROGRAM`" $env:GEMV_ARGUMENTS `"%1`"")

$app = $registry.CreateSubKey($appKey)
$app.SetValue('DisplayName', $env:GEMV_NAME)
$app.SetValue('DisplayIcon', $env:GEMV_ICON)
$app.SetValue('UninstallString', $env:GEMV_UNINSTALL)
$app.SetValue('NoModify', 1)
$app.SetValue('NoRepair', 1)

# A command that is running cannot be replaced, and the window does not depend on it.
Copy-Item -LiteralPath $env:GEMV_COMMAND -Destination $commandPath -Force -ErrorAction Continue
exit 0
