//! `guildhall restore`.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use futures::future::OptionFuture;
use futures::{StreamExt, TryStreamExt, stream};
use guildhall_config::Home;
use guildhall_store::objects::Objects;
use guildhall_store::{DumpSummary, FORMAT, RedisState, StoreError, check_dump};
use serde_json::json;

use super::archive::{self, Manifest};
use super::backup::{self, OBJECTS_AT_ONCE, backups};
use super::own_redis::{OwnRedis, open_store};
use crate::{Cli, Exit, Failure, Outcome, progress::Progress};

/// The variables that describe the store that is restored to. Their lines in `.env` stay as they are.
const STORE_VARIABLES: [&str; 3] = ["GUILDHALL_REDIS_", "GUILDHALL_OBJECTS_URL", "GUILDHALL_NAMESPACE"];
/// So do these, if the objects are restored to a bucket.
const BUCKET_VARIABLES: &str = "AWS_";

pub async fn restore(file: &Path, replace: bool, cli: &Cli) -> Outcome {
    let (home, env) = (cli.home(), cli.env()?);
    let progress = Progress::start("Unpacking and checking the backup");
    let unpacked = tempfile::tempdir_in(backups(home)?)?;
    let (manifest, summary) = unpack_and_check(file, unpacked.path()).map_err(|error| match error.kind() {
        io::ErrorKind::StorageFull => Failure::cannot("the home's disk has no room to unpack the backup. Free some."),
        _ => Failure::cannot(format!(
            "{} is not a whole backup: {error}. Copy it again, or use another.",
            file.display()
        )),
    })?;
    progress.step("Opening the store");
    let ((store, redis), objects) = (open_store(home, &env).await?, Objects::open(home, &env)?);
    check_versions(&manifest, &store.redis_state().await?)?;
    if !store.replicas().await?.is_empty() {
        return Err(Failure::refused("services are running on this store. Stop them, all but Redis, and try again."));
    }
    let old_objects: Vec<String> = objects.list(None).map_ok(|object| object.name).try_collect().await?;
    let is_in_use = home.config_file().exists() || !store.is_blank().await? || !old_objects.is_empty();
    if is_in_use && !replace {
        return Err(Failure::refused("this home or its Redis is in use. Add --replace to back it up and replace it."));
    }
    store.prepare_load(summary).await?;
    let mut kept = None;
    // After a restore that was cut off, the copy that it made is the one to keep.
    if is_in_use && store.refuse_if_half_restored().await.is_ok() {
        let copy = backups(home)?.join(format!("before-restore-{}.tar", jiff::Timestamp::now().as_millisecond()));
        backup::write(kept.insert(copy), &store, &objects, home, &progress).await?;
    }

    // These only add, so what is there still works if this fails.
    let restored = put_objects(&unpacked.path().join(archive::OBJECTS), &objects, &progress).await?;
    progress.step("Restoring the store and the home");
    store.load(&mut BufReader::new(File::open(unpacked.path().join(archive::STORE))?), manifest.format).await?;
    objects.delete(old_objects.into_iter().filter(|name| !restored.contains(name)).collect()).await?;
    move_in(&unpacked.path().join(archive::HOME), home, &objects, is_in_use)?;
    store.finish_load().await?;
    OptionFuture::from(redis.map(OwnRedis::stop)).await;
    drop(progress);
    cli.show(&json!({ "keys": manifest.keys, "objects": manifest.objects, "replaced": kept }), || {
        let kept = kept.as_ref().map(|copy| format!(" What was there is in {}.", copy.display())).unwrap_or_default();
        format!("Restored {} stored keys, {} objects and the home.{kept}", manifest.keys, manifest.objects)
    });
    Ok(Exit::Fine)
}

fn unpack_and_check(file: &Path, into: &Path) -> io::Result<(Manifest, DumpSummary)> {
    let manifest = archive::unpack(file, into)?;
    // A newer format is refused for that, and may be laid out in another way.
    if manifest.format > FORMAT {
        return Ok((manifest, DumpSummary::default()));
    }
    Ok((manifest, check_dump(&mut BufReader::new(File::open(into.join(archive::STORE))?))?))
}

/// Returns their names.
async fn put_objects(from: &Path, objects: &Objects, progress: &Progress) -> Result<HashSet<String>, StoreError> {
    let files = archive::contents(from, None)?;
    progress.count("Restoring the objects", Some(files.len()));
    let put = stream::iter(files).map(|path| async move {
        let name = path.to_string_lossy().into_owned();
        objects.put(&name, fs::read(from.join(path))?).await.map(|()| name)
    });
    put.buffer_unordered(OBJECTS_AT_ONCE).inspect_ok(|_| progress.advance(1)).try_collect().await
}

fn check_versions(manifest: &Manifest, redis: &RedisState) -> Result<(), Failure> {
    let Manifest { format, guildhall, redis: dumped_by, .. } = manifest;
    if *format > FORMAT {
        Err(Failure::refused(format!(
            "the backup has stored format {format}, and this version reads format {FORMAT}. Upgrade to Guildhall {guildhall}."
        )))
    } else if !redis.can_load_dump_of(dumped_by) {
        let redis = &redis.version;
        Err(Failure::refused(format!("the backup comes from Redis {dumped_by}, and this is {redis}. Upgrade Redis.")))
    } else {
        Ok(())
    }
}

/// With `clear`, the home's own files go first.
fn move_in(from: &Path, home: &Home, objects: &Objects, clear: bool) -> io::Result<()> {
    let saved_env = from.join(".env");
    if saved_env.exists() || home.env_file().exists() {
        let read = |path: &Path| if path.exists() { fs::read_to_string(path) } else { Ok(String::new()) };
        let (saved, present) = (read(&saved_env)?, read(&home.env_file())?);
        let is_kept = |line: &&str| {
            let line = line.trim_start().trim_start_matches("export ");
            STORE_VARIABLES.iter().any(|name| line.starts_with(name))
                || objects.folder().is_none() && line.starts_with(BUCKET_VARIABLES)
        };
        let lines = saved.lines().filter(|line| !is_kept(line)).chain(present.lines().filter(is_kept));
        let text: String = lines.map(|line| format!("{line}\n")).collect();
        File::options()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(saved_env)?
            .write_all(text.as_bytes())?;
    }
    let old = if clear { archive::contents(home.root(), objects.folder())? } else { Vec::new() };
    // `.env` is replaced in one step, so that a second try finds the same store.
    for path in old.into_iter().map(|path| home.root().join(path)).filter(|path| *path != home.env_file()) {
        if !path.symlink_metadata()?.is_dir() {
            guildhall_workspace::remove_file(&path)?;
        }
    }
    for path in archive::contents(from, None)? {
        let (source, target) = (from.join(&path), home.root().join(&path));
        if source.symlink_metadata()?.is_dir() {
            fs::create_dir_all(target)?;
        } else {
            fs::create_dir_all(target.parent().unwrap_or(home.root()))?;
            // A folder that has just been emptied may stand where the backup has a link or a file.
            if clear && target.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                guildhall_workspace::remove_tree(&target)?;
            }
            fs::rename(source, target)?;
        }
    }
    Ok(())
}
