//! What a path means in a task that has a folder. Models write it from that folder or from the workspace's top.

use std::path::Path;

use guildhall_config::normalize;

use crate::ROOM_FOLDER;

/// A path's two possible names in the workspace, the likelier first. One that leads outside stays as it was written.
pub fn readings(cwd: &str, path: &str) -> [String; 2] {
    let (folder, path) = (normalize(Path::new(cwd)).unwrap_or_default(), Path::new(path));
    let inside = normalize(&folder.join(path)).unwrap_or_else(|| path.to_owned());
    let top = normalize(path).unwrap_or_else(|| inside.clone());
    let is_from_top = top.starts_with(&folder)
        || top.starts_with(ROOM_FOLDER)
        || top.starts_with("shared") && folder.starts_with("shared");
    (if is_from_top { [top, inside] } else { [inside, top] }).map(|name| name.to_string_lossy().into_owned())
}

/// A name in the workspace, as a path that can mean nothing else in a turn whose folder is `cwd`.
pub fn seen_from(cwd: &str, name: &str) -> String {
    "../".repeat(cwd.split('/').filter(|step| !matches!(*step, "" | ".")).count()) + name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_may_be_written_from_the_tasks_folder_or_from_the_workspace() {
        for path in ["src/a.rs", "./src/a.rs", "shared/blog/src/a.rs", "../blog/src/a.rs"] {
            assert_eq!(readings("shared/blog/", path)[0], "shared/blog/src/a.rs");
        }
        assert_eq!(readings("app", "app/main.py"), ["app/main.py", "app/app/main.py"]);
        assert_eq!(readings("app", "shared/room/a")[0], "shared/room/a");
        assert_eq!(readings("./a/b/", &seen_from("./a/b/", "c")), ["c", "c"]);
        assert_eq!(readings("", "./notes/"), ["notes", "notes"]);
        assert_eq!(readings("app", "../../x"), ["../../x", "../../x"]);
        assert_eq!(readings("app", "/etc/x"), ["/etc/x", "/etc/x"]);
    }
}
