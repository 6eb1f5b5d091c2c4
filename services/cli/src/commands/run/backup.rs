//! `guildhall backup`.

use std::fs;
use std::io::{self, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use futures::future::OptionFuture;
use futures::{StreamExt, TryStreamExt};
use guildhall_config::Home;
use guildhall_store::objects::{ObjectSource, Objects};
use guildhall_store::{FORMAT, Store, StoreError};
use serde_json::json;
use tempfile::NamedTempFile;

use super::archive::{self, Manifest, Writer};
use super::own_redis::{OwnRedis, open_store};
use crate::{Cli, Exit, Failure, Outcome, output, progress::Progress};

pub const OBJECTS_AT_ONCE: usize = 16;

pub async fn backup(file: &Path, cli: &Cli) -> Outcome {
    let home = cli.home();
    if !home.config_file().exists() {
        return Err(Failure::cannot(format!("{} is not a home; set GUILDHALL_HOME", home.root().display())));
    }
    if file.exists() {
        return Err(Failure::refused(format!("{} exists; choose another name", file.display())));
    }
    // This is only so that the folder is there to be named. Its disk may be full.
    backups(home).ok();
    let env = cli.env()?;
    let progress = Progress::start("Opening the store");
    let (store, redis) = open_store(home, &env).await?;
    store.refuse_if_half_restored().await?;
    let Manifest { keys, objects, .. } = write(file, &store, &Objects::open(home, &env)?, home, &progress).await?;
    OptionFuture::from(redis.map(OwnRedis::stop)).await;
    drop(progress);
    for folder in outside_folders(cli) {
        output::note(format!("{} is outside the home, and is not in the backup.", folder.display()));
    }
    cli.show(&json!({ "file": file, "keys": keys, "objects": objects }), || {
        format!(
            "Wrote {keys} stored keys, {objects} objects and the home to {}. It holds your secrets.",
            file.display()
        )
    });
    Ok(Exit::Fine)
}

pub async fn write(
    file: &Path,
    store: &Store,
    objects: &Objects,
    home: &Home,
    progress: &Progress,
) -> Result<Manifest, Failure> {
    let hold = store.hold_for_backup().await?;
    let written = write_held(file, store, objects, home, progress).await;
    hold.release().await?;
    written.map_err(|error| match error {
        StoreError::Dump(error) => Failure::cannot(format!("can't write {}: {error}", file.display())),
        other => other.into(),
    })
}

async fn write_held(
    file: &Path,
    store: &Store,
    objects: &Objects,
    home: &Home,
    progress: &Progress,
) -> Result<Manifest, StoreError> {
    // The drafts are beside the file, so that a full home can be backed up to another disk.
    let folder = std::path::absolute(file)?.parent().unwrap_or(home.root()).to_owned();
    let (mut dump, draft) = (BufWriter::new(tempfile::tempfile_in(&folder)?), NamedTempFile::new_in(&folder)?);
    progress.step("Backing up the store");
    let keys = store.dump(&mut dump).await?;
    dump.flush()?;
    let (mut dump, own_path) = (dump.into_inner().map_err(io::Error::from)?, draft.path().to_owned());
    let (size, mut archive) = (dump.stream_position()?, Writer::new(draft));
    dump.rewind()?;
    archive.add(archive::STORE, size, BufReader::new(dump))?;

    // An object is written before any key refers to it, so this has all that the keys need.
    let read = objects.list(None).map_ok(|object| async move { Ok((objects.get(&object.name).await?, object.name)) });
    let (mut read, mut count) = (read.try_buffer_unordered(OBJECTS_AT_ONCE).boxed(), 0);
    progress.count("Backing up the objects", None);
    while let Some((content, name)) = read.try_next().await? {
        let Some(content) = content else { continue };
        archive.add(&format!("{}/{name}", archive::OBJECTS), content.len() as u64, &content[..])?;
        count += 1;
        progress.advance(1);
    }
    let mut files = archive::contents(home.root(), objects.folder())?;
    files.retain(|path| home.root().join(path) != own_path);
    progress.count("Backing up the home's files", Some(files.len()));
    for path in &files {
        archive.add_from_home(home.root(), path)?;
        progress.advance(1);
    }
    progress.step("Writing the backup to disk");
    let (guildhall, redis) = (env!("CARGO_PKG_VERSION").to_owned(), store.redis_state().await?.version);
    let mut manifest = Manifest { format: FORMAT, guildhall, redis, keys, objects: count, checksum: None };
    archive.finish(file, &mut manifest)?;
    Ok(manifest)
}

pub fn backups(home: &Home) -> io::Result<PathBuf> {
    let folder = home.data().join("backups");
    fs::create_dir_all(&folder).map(|()| folder)
}

fn outside_folders(cli: &Cli) -> Vec<PathBuf> {
    let (home, config) = (cli.home(), cli.document().map(|document| document.config).unwrap_or_default());
    let shared = config.agents.list.iter().flat_map(|agent| config.shared_folders(agent));
    let shared = shared.map(|(_, folder)| home.root().join(&folder.path));
    let folders = config.agents.list.iter().map(|agent| home.workspace(agent)).chain(shared);
    let folders: std::collections::BTreeSet<_> = folders.filter_map(|folder| folder.canonicalize().ok()).collect();
    let root = home.root().canonicalize().unwrap_or_default();
    folders.into_iter().filter(|folder| !folder.starts_with(&root)).collect()
}
