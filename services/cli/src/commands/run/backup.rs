//! `guildhall backup` and `restore`.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use futures::future::OptionFuture;
use guildhall_config::Home;
use guildhall_store::{FORMAT, RedisState, Store};
use serde_json::json;
use tempfile::NamedTempFile;

use super::archive::{self, Manifest};
use super::own_redis::{OwnRedis, open_store};
use crate::{Cli, Exit, Failure, Outcome, output};

/// The variables that describe the Redis that is restored to. Their lines in `.env` stay as they are.
const REDIS_VARIABLES: &str = "GUILDHALL_REDIS_";

pub async fn backup(file: &Path, cli: &Cli) -> Outcome {
    let home = cli.home();
    if !home.config_file().exists() {
        return Err(Failure::cannot(format!("{} is not a home; set GUILDHALL_HOME", home.root().display())));
    }
    if file.exists() {
        return Err(Failure::refused(format!("{} exists; choose another name", file.display())));
    }
    let (store, redis) = open_store(home, &cli.env()?).await?;
    let manifest = write(file, &store, home).await?;
    OptionFuture::from(redis.map(OwnRedis::stop)).await;
    for folder in outside_folders(cli) {
        output::note(format!("{} is outside the home, and is not in the backup.", folder.display()));
    }
    cli.show(&json!({ "file": file, "keys": manifest.keys }), || {
        format!("Wrote {} stored keys and the home to {}. It holds your secrets.", manifest.keys, file.display())
    });
    Ok(Exit::Fine)
}

async fn write(file: &Path, store: &Store, home: &Home) -> Result<Manifest, Failure> {
    let dump = NamedTempFile::new_in(backups(home)?)?;
    let mut writer = BufWriter::new(dump.as_file());
    let keys = store.dump(&mut writer).await?;
    writer.flush()?;
    let redis = store.redis_state().await?.version;
    let manifest = Manifest { format: FORMAT, guildhall: env!("CARGO_PKG_VERSION").to_owned(), redis, keys };
    archive::write(file, dump.path(), home.root(), &manifest)
        .map_err(|error| Failure::cannot(format!("can't write {}: {error}", file.display())))?;
    Ok(manifest)
}

fn backups(home: &Home) -> io::Result<PathBuf> {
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

pub async fn restore(file: &Path, replace: bool, cli: &Cli) -> Outcome {
    let home = cli.home();
    let unpacked = tempfile::tempdir_in(backups(home)?)?;
    let manifest = archive::unpack(file, unpacked.path()).map_err(|error| {
        Failure::cannot(format!("{} is not a whole backup: {error}. Copy it again, or use another.", file.display()))
    })?;
    let (store, redis) = open_store(home, &cli.env()?).await?;
    check_versions(&manifest, &store.redis_state().await?)?;
    if !store.replicas().await?.is_empty() {
        return Err(Failure::refused("services are running on this store. Stop them, all but Redis, and try again."));
    }
    let mut kept = None;
    if home.config_file().exists() || !store.is_blank().await? {
        if !replace {
            return Err(Failure::refused(
                "this home or its Redis is in use. Add --replace to back it up and replace it.",
            ));
        }
        let copy = backups(home)?.join(format!("before-restore-{}.tar", jiff::Timestamp::now().as_millisecond()));
        write(kept.insert(copy), &store, home).await?;
    }
    store.load(&mut BufReader::new(File::open(unpacked.path().join(archive::STORE))?)).await?;
    move_in(&unpacked.path().join(archive::HOME), home, kept.is_some())?;
    OptionFuture::from(redis.map(OwnRedis::stop)).await;
    cli.show(&json!({ "keys": manifest.keys, "replaced": kept }), || {
        let kept = kept.as_ref().map(|copy| format!(" What was there is in {}.", copy.display()));
        format!("Restored {} stored keys and the home.{}", manifest.keys, kept.unwrap_or_default())
    });
    Ok(Exit::Fine)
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
fn move_in(from: &Path, home: &Home, clear: bool) -> io::Result<()> {
    let saved_env = from.join(".env");
    if saved_env.exists() {
        let (saved, present) =
            (fs::read_to_string(&saved_env)?, fs::read_to_string(home.env_file()).unwrap_or_default());
        let kept = present.lines().filter(|line| line.starts_with(REDIS_VARIABLES));
        let lines = saved.lines().filter(|line| !line.starts_with(REDIS_VARIABLES)).chain(kept);
        fs::write(saved_env, lines.map(|line| format!("{line}\n")).collect::<String>())?;
    }
    let old = if clear { archive::contents(home.root())? } else { Vec::new() };
    for path in old.into_iter().map(|path| home.root().join(path)) {
        if !path.symlink_metadata()?.is_dir() {
            fs::remove_file(path)?;
        }
    }
    for path in archive::contents(from)? {
        let (source, target) = (from.join(&path), home.root().join(&path));
        if source.symlink_metadata()?.is_dir() {
            fs::create_dir_all(target)?;
        } else {
            fs::create_dir_all(target.parent().unwrap_or(home.root()))?;
            fs::rename(source, target)?;
        }
    }
    Ok(())
}
