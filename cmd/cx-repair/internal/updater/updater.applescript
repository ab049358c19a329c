-- Works the official updater of Codex Desktop. The argument is one of:
--   probe    fail unless the menu item can be reached
--   check    choose the menu item
--   look     name what the updater shows: download, install, current or nothing
--   download, install
--            press that button, if it is there
--   quit     ask the app to quit
property appID : "com.openai.codex"
property menuNames : {"Check for Updates…", "Check for Updates...", "更新を確認…", "更新を確認..."}
property downloadNames : {"Install Update", "アップデートをインストール"}
property installNames : {"Install and Relaunch", "インストールして再起動"}
property currentPhrases : {"up to date!", "currently the newest version", "最新版を使用しています", "最新バージョンです"}

on run {verb}
	if verb is "quit" then
		tell application id appID to quit
	else if verb is in {"probe", "check"} then
		useMenu(verb is "check")
	else if verb is "download" then
		findButton(downloadNames, true)
	else if verb is "install" then
		findButton(installNames, true)
	else if findButton(installNames, false) then
		return "install"
	else if findButton(downloadNames, false) then
		return "download"
	else if saysCurrent() then
		return "current"
	end if
	return "nothing"
end run

on useMenu(press)
	tell application "System Events" to tell (first process whose bundle identifier is appID)
		tell menu 1 of menu bar item 2 of menu bar 1
			repeat with label in my menuNames
				if exists menu item (contents of label) then
					if press then click menu item (contents of label)
					return
				end if
			end repeat
		end tell
	end tell
	error "Desktop has no update item in its menu, in English or Japanese."
end useMenu

-- Windows share titles and come and go, so they are taken by number, and one that has gone is skipped.
on windowCount()
	tell application "System Events"
		if not (exists (first process whose bundle identifier is appID)) then return 0
		return count windows of (first process whose bundle identifier is appID)
	end tell
end windowCount

on findButton(labels, press)
	repeat with n from 1 to windowCount()
		repeat with label in labels
			try
				tell application "System Events" to tell window n of (first process whose bundle identifier is appID)
					if enabled of button (contents of label) then
						if press then click button (contents of label)
						return true
					end if
				end tell
			end try
		end repeat
	end repeat
	return false
end findButton

on saysCurrent()
	repeat with n from 1 to windowCount()
		try
			tell application "System Events" to set shown to (value of static texts of window n of (first process whose bundle identifier is appID)) as text
			repeat with phrase in currentPhrases
				if shown contains phrase then return true
			end repeat
		end try
	end repeat
	return false
end saysCurrent
