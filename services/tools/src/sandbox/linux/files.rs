//! Confining a process's files with Landlock.

use std::error::Error;
use std::fs;

use landlock::{
    ABI, Access, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope,
    path_beneath_rules,
};

use crate::sandbox::Bind;

/// Before this one, Landlock lets a read-only file be truncated.
const OLDEST_ABI: ABI = ABI::V3;
const NEWEST_ABI: ABI = ABI::V6;

fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

fn ruleset() -> Result<Ruleset, RulesetError> {
    let required = strict().handle_access(AccessFs::from_all(OLDEST_ABI))?;
    required
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(AccessFs::from_all(NEWEST_ABI))?
        .scope(Scope::Signal)
}

pub fn has_landlock() -> Result<(), String> {
    ruleset().and_then(Ruleset::create).map(drop).map_err(|_| {
        "this kernel has no Landlock, or an old one. It needs Linux 6.2 or later with Landlock switched on, \
         and a container must allow its system calls"
            .to_owned()
    })
}

pub fn scopes_signals() -> bool {
    strict().scope(Scope::Signal).is_ok()
}

pub fn restrict(binds: &[Bind]) -> Result<(), Box<dyn Error>> {
    has_landlock()?;
    let paths = |writable| binds.iter().filter(move |bind| bind.writable == writable).map(|bind| &bind.source);
    let writable = AccessFs::from_all(NEWEST_ABI) & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    ruleset()?
        .create()?
        .add_rules(path_beneath_rules(paths(false), AccessFs::from_read(NEWEST_ABI)))?
        .add_rules(path_beneath_rules(paths(true), writable))?
        .restrict_self()?;
    Ok(())
}

/// The same, and it fails if a folder that was granted can no longer be opened. Some file systems accept a grant and
/// then deny it, and the command would fail in ways that name no cause.
pub fn restrict_and_try(binds: &[Bind]) -> Result<(), Box<dyn Error>> {
    let opens = |bind: &&Bind| fs::read_dir(&bind.source).is_ok();
    let folders: Vec<&Bind> = binds.iter().filter(opens).collect();
    restrict(binds)?;
    match folders.into_iter().find(|bind| !opens(bind)) {
        None => Ok(()),
        Some(denied) => Err(format!(
            "Landlock's grants do not hold on the file system of {}, as with a folder that Docker Desktop shares. \
             Keep it in a Docker volume, or allow namespaces",
            denied.source.display()
        )
        .into()),
    }
}
