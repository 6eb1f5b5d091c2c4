use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use tempfile::TempDir;

use super::{FileError, Folder, Kind, Path};

/// A folder `root` that holds `notes/a.md`, beside the file `secret`.
fn setup() -> (TempDir, Folder) {
    let temporary = TempDir::new().unwrap();
    fs::create_dir_all(temporary.path().join("root/notes")).unwrap();
    fs::write(temporary.path().join("root/notes/a.md"), "a").unwrap();
    fs::write(temporary.path().join("secret"), "secret").unwrap();
    let root = Folder::open(&temporary.path().join("root")).unwrap();
    (temporary, root)
}

#[test]
fn no_link_is_followed_even_inside_the_folder() {
    let (temporary, root) = setup();
    for (name, target) in [("door", "notes"), ("alias", "notes/a.md"), ("out", "../secret"), ("dangling", "new")] {
        symlink(target, temporary.path().join("root").join(name)).unwrap();
    }
    for path in ["door/a.md", "alias", "out", "dangling"].map(Path::new) {
        let uses = [
            root.file(path).err(),
            root.append(path).err(),
            root.replace(path, b"x").err(),
            root.remove_file(path).err(),
        ];
        assert!(uses.iter().all(|error| matches!(error, Some(FileError::Link))), "{path:?}: {uses:?}");
    }
    assert_eq!(root.entry(Path::new("out")).unwrap().kind, Kind::Link);
    assert_eq!(root.names().unwrap(), ["alias", "dangling", "door", "notes", "out"]);
}

#[test]
fn no_path_leads_out() {
    let (temporary, root) = setup();
    for path in
        [Path::new("../secret"), Path::new("notes/../../secret"), Path::new(".."), &temporary.path().join("secret")]
    {
        assert!(root.file_or_folder(path).is_err() && root.replace(path, b"x").is_err(), "{path:?}");
    }
}

#[test]
fn a_pipe_is_refused_without_waiting_and_a_folder_is_no_file() {
    let (temporary, root) = setup();
    assert!(std::process::Command::new("mkfifo").arg(temporary.path().join("root/pipe")).status().unwrap().success());
    assert!(matches!(root.file(Path::new("pipe")), Err(FileError::Special)));
    assert!(matches!(root.append(Path::new("pipe")), Err(FileError::Special)));
    for path in ["notes", ".", ""] {
        assert!(matches!(root.file(Path::new(path)), Err(FileError::Folder)), "{path}");
    }
    assert!(matches!(root.file(Path::new("none/a.md")), Err(FileError::Missing)));
}

#[test]
fn a_replaced_file_keeps_its_mode_and_a_dropped_draft_leaves_nothing() {
    let (temporary, root) = setup();
    let (name, file) = (Path::new("notes/a.md"), temporary.path().join("root/notes/a.md"));
    let state = || (fs::read_to_string(&file).unwrap(), file.metadata().unwrap().permissions().mode() & 0o7777);
    root.draft(name, &b"b"[..], Some(0o4750)).unwrap().place().unwrap();
    root.replace(name, b"c").unwrap();
    drop(root.draft(name, &b"d"[..], None).unwrap());
    assert_eq!(state(), ("c".to_owned(), 0o750));
    assert_eq!(root.folder(Path::new("notes")).unwrap().names().unwrap(), ["a.md"]);
}
