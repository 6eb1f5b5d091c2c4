//! A repository's working files, as git sees them in the sandbox.

use guildhall_proto::common::{FileChange, ToolCall, ToolStatus};
use guildhall_proto::tools::{BaselineRepository, ChangedFile, TrustedCommand};
use guildhall_text::first_bytes;
use serde_json::json;
use tonic::Status;

use crate::call::Call;
use crate::pipeline;

const SECONDS: u32 = 300;

/// Writes the working files as a tree, whatever is staged or committed. Git is given a folder and an index of its own,
/// so that nothing an agent put in the repository's config, hooks or index runs, or hides a file.
///
/// That index knows no file's times, so every file is hashed. The refresh does that, and leaves `add` only the files that
/// differ. By itself `add` would also look up and touch each file's object, and every tree would be written again.
const WRITE_TREE: &str = r#"set -e
exec 3>&2 2>"$TMPDIR/errors"
trap '[ $? = 0 ] || cat "$TMPDIR/errors" >&3' EXIT
export GIT_NO_LAZY_FETCH=1 GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL="$TMPDIR/config"
printf '[safe]\ndirectory=*\n[core]\nquotePath=false\n[index]\nskipHash=true\n' >"$GIT_CONFIG_GLOBAL"
objects=$(git --git-dir=.git rev-parse --path-format=absolute --git-path objects)
format=$(git --git-dir=.git rev-parse --show-object-format)
head=$(git --git-dir=.git rev-parse -q --verify HEAD || true)
git init -q --bare --template= --object-format="$format" "$TMPDIR/git"
export GIT_DIR="$TMPDIR/git" GIT_WORK_TREE=. GIT_OBJECT_DIRECTORY="$objects"
start=${BEFORE:-$head}
if [ -n "$start" ]; then
  git read-tree "$start"
  git -c core.preloadIndex=false update-index -q --ignore-submodules --ignore-missing --refresh
fi
git -c core.fsmonitor=false add -A
tree=$(git write-tree)
"#;
const PRINT_CHANGES: &str = r#"git diff-tree -r -z --raw -p --no-renames --no-abbrev --no-ext-diff --no-textconv \
  --src-prefix="a/$PREFIX" --dst-prefix="b/$PREFIX" "$BEFORE" "$tree" >"$TMPDIR/diff"
head -c 900000 "$TMPDIR/diff""#;

/// What git printed, or why it failed.
pub type Printed<T> = Result<Result<T, String>, Status>;

pub async fn changes(call: &Call, repository: &BaselineRepository) -> Printed<Vec<ChangedFile>> {
    let env = [("BEFORE", repository.tree.clone()), ("PREFIX", prefix(&repository.path))];
    let printed = run(call, &repository.path, PRINT_CHANGES, env).await?;
    Ok(printed
        .and_then(|printed| parse(&prefix(&repository.path), &printed).ok_or_else(|| "too many files changed".into())))
}

pub fn prefix(path: &str) -> String {
    if path.is_empty() { String::new() } else { format!("{path}/") }
}

/// Runs a script once `$tree` holds the working files and `$head` the commit that is checked out.
pub async fn run<const N: usize>(site: &Call, path: &str, then: &str, env: [(&str, String); N]) -> Printed<String> {
    let arguments = json!({"command": format!("{WRITE_TREE}{then}"), "workdir": path, "timeout": SECONDS});
    let request = ToolCall { name: "exec".to_owned(), arguments_json: arguments.to_string(), ..ToolCall::default() };
    let mut call = Call::requested(&site.toolbox, None, site.turn.clone(), request)?;
    let env = env.map(|(name, value)| (name.to_owned(), value)).into();
    call.trusted = Some(TrustedCommand { env, ..TrustedCommand::default() });
    let result = pipeline::execute(call).await?.result.unwrap_or_default();
    Ok(if result.status() == ToolStatus::Ok {
        Ok(result.content)
    } else {
        Err(first_bytes(result.content.trim(), 500).to_owned())
    })
}

/// Reads raw records, an empty one, then the patch. Without the empty one, the list was cut.
fn parse(prefix: &str, printed: &str) -> Option<Vec<ChangedFile>> {
    if printed.is_empty() {
        return Some(Vec::new());
    }
    let (records, patch) = printed.split_once("\0\0")?;
    let patches: Vec<&str> = patch.strip_prefix("diff --git ").unwrap_or(patch).split("\ndiff --git ").collect();
    let fields: Vec<&str> = records.split('\0').collect();
    let file = |record: &[&str]| {
        let path = format!("{prefix}{}", record.get(1)?);
        let hash = |at| Some(record[0].split(' ').nth(at).filter(|id| id.contains(|digit| digit != '0'))?.to_owned());
        let header = format!("a/{path} b/{path}\n");
        let diff = patches
            .iter()
            .filter(|patch| patch.starts_with(&header))
            .map(|patch| format!("diff --git {patch}\n"))
            .collect();
        let change =
            FileChange { path, sha256_before: hash(2).unwrap_or_default(), sha256_after: hash(3).unwrap_or_default() };
        Some(ChangedFile { change: Some(change), diff, is_ignored: false })
    };
    fields.chunks(2).map(file).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn each_file_gets_its_own_patch_and_a_cut_list_is_no_list(names in prop::collection::btree_set("[a가 /]{1,4}", 1..5)) {
            let records: String = names.iter().map(|name| format!(":000000 100644 000 1f2 A\0{name}\0")).collect();
            let patch = |name: &String| format!("diff --git a/{name} b/{name}\n+diff --git a/a b/a\n");
            let files = parse("", &format!("{records}\0{}", names.iter().map(patch).collect::<String>())).unwrap();
            prop_assert_eq!(files.len(), names.len());
            for (file, name) in files.into_iter().zip(&names) {
                prop_assert_eq!(file.diff.trim_end().to_owned() + "\n", patch(name));
                let change = FileChange { path: name.clone(), sha256_before: String::new(), sha256_after: "1f2".into() };
                prop_assert_eq!(file.change, Some(change));
            }
            prop_assert_eq!(parse("", &records), None);
        }
    }
}
