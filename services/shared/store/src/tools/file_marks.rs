//! The marks of files that were written with outside text in view.
//!
//! A file is named by its path in the home, so that every agent and audience that shares the file finds its mark.

use guildhall_proto::common::Provenance;
use prost::Message;
use redis::Cmd;

use crate::{Commit, Store, StoreError};

pub(crate) const MARKS: &str = "file-marks";

/// The mark of the first of these files that has one.
pub async fn first(store: &Store, files: &[String]) -> Result<Option<Provenance>, StoreError> {
    if files.is_empty() {
        return Ok(None);
    }
    Ok(store.messages(redis::cmd("HMGET").arg(MARKS).arg(files)).await?.into_iter().next())
}

pub async fn set(store: &Store, marks: &[(String, Provenance)]) -> Result<(), StoreError> {
    let writes: Vec<Cmd> = marks.iter().map(|(file, mark)| Cmd::hset(MARKS, file, mark.encode_to_vec())).collect();
    if writes.is_empty() { Ok(()) } else { store.write(&writes).await }
}

pub fn set_if_unmarked(commit: &mut Commit, file: &str, mark: &Provenance) {
    commit.write(&Cmd::hset_nx(MARKS, file, mark.encode_to_vec()));
}

pub fn remove(commit: &mut Commit, file: &str) {
    commit.write(&Cmd::hdel(MARKS, file));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestStore;

    #[tokio::test]
    async fn a_mark_stays_until_it_is_set_again_or_removed() {
        let store = TestStore::start().await;
        let mark = |by: &str| Provenance { exposed_by: by.into(), ..Provenance::default() };
        set(&store, &[("a".into(), mark("a page")), ("b".into(), mark("a mail"))]).await.unwrap();
        let mut commit = Commit::new();
        remove(&mut commit, "a");
        set_if_unmarked(&mut commit, "b", &mark("a command"));
        commit.run(&store).await.unwrap();
        assert_eq!(first(&store, &["a".into(), "b".into()]).await.unwrap(), Some(mark("a mail")));
        assert_eq!(first(&store, &[]).await.unwrap(), None);
        assert_eq!(store.keys().await, ["file-marks"]);
    }
}
