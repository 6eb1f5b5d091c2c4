//! Finding, reading and rewriting the articles that a command names.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};

use guildhall_scorer::geo::{MAX_ARTICLE_BYTES, Unscorable};

use crate::{Failure, output};

#[derive(PartialEq, Eq)]
pub enum Input {
    Standard,
    File(PathBuf),
}

pub fn find(paths: &[PathBuf]) -> Result<Vec<Input>, Failure> {
    if paths.is_empty() && io::stdin().is_terminal() {
        return Err(Failure::cannot("name a file or folder to score, or pipe an article in"));
    }
    let mut inputs = Vec::from_iter(paths.is_empty().then_some(Input::Standard));
    for path in paths {
        if !path.is_dir() {
            inputs.push(Input::of(path));
            continue;
        }
        let before = inputs.len();
        walk(path, &mut inputs).map_err(|error| Failure::cannot(format!("can't list {}: {error}", path.display())))?;
        if inputs.len() == before {
            return Err(Failure::cannot(format!("{} holds no .md file", path.display())));
        }
    }
    Ok(inputs)
}

/// Hidden folders and installed packages hold no articles. Links to folders are not followed, so no walk is endless.
fn walk(folder: &Path, inputs: &mut Vec<Input>) -> io::Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.starts_with('.') || name == "node_modules" {
            continue;
        }
        if entry.file_type()?.is_dir() {
            walk(&entry.path(), inputs)?;
        } else if [".md", ".markdown", ".mdx"].iter().any(|ending| name.ends_with(ending)) {
            inputs.push(Input::File(entry.path()));
        }
    }
    Ok(())
}

/// Reads a file, or standard input for `-`.
pub fn read_article(path: &Path) -> Result<String, Failure> {
    Input::of(path).read()
}

impl Input {
    fn of(path: &Path) -> Self {
        if path == Path::new("-") { Self::Standard } else { Self::File(path.into()) }
    }

    pub fn read(&self) -> Result<String, Failure> {
        let (mut bytes, limit) = (Vec::new(), MAX_ARTICLE_BYTES as u64 + 1);
        let read = match self {
            Self::Standard => io::stdin().take(limit).read_to_end(&mut bytes),
            Self::File(path) => File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes)),
        };
        if read.map_err(|error| Failure::cannot(format!("can't read {self}: {error}")))? > MAX_ARTICLE_BYTES {
            return Err(Failure::refused(format!("{self}: {}", Unscorable::TooLarge)));
        }
        let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
        text.ok_or_else(|| Failure::cannot(format!("{self} is not UTF-8 text; save it with the UTF-8 encoding")))
    }

    pub fn replace(&self, old: &str, new: &str) -> Result<(), Failure> {
        match self {
            Self::Standard => output::raw(new.as_bytes()),
            Self::File(_) if old == new => {}
            Self::File(path) => {
                rewrite(path, new).map_err(|error| Failure::cannot(format!("can't rewrite {self}: {error}")))?;
            }
        }
        Ok(())
    }
}

/// The new text takes the file's place in one step, so a failure leaves the old one whole.
fn rewrite(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize()?;
    let permissions = File::options().append(true).open(&path)?.metadata()?.permissions();
    let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    new.write_all(text.as_bytes())?;
    new.as_file().set_permissions(permissions)?;
    new.as_file().sync_all()?;
    new.persist(&path)?;
    Ok(())
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Standard => f.write_str("standard input"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}
