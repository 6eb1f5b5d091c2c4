//! A repository's commits and branches, and what is uncommitted in it.

use std::collections::{BTreeSet, HashMap};

use guildhall_proto::common::{BranchChange, GitCommit, RepositoryHistory};
use guildhall_proto::tools::BaselineRepository;
use guildhall_text::first_bytes;

use super::git::{self, Printed};
use crate::call::Call;

const MAX_SUBJECT_BYTES: usize = 200;
/// With the old tips, the ids must fit in one environment variable.
const MAX_ASKED_BYTES: usize = 20_000;

const PRINT_TREE: &str = "echo \"$tree\"\n";
/// Lists the latest branches. A remote's branch counts only where git itself moved it, since anyone can write a ref.
const PRINT_REFS: &str = r#"common=$(git --git-dir=.git rev-parse --path-format=absolute --git-common-dir)
refs() { git --git-dir=.git for-each-ref --sort=-committerdate --count=600 --format='%(objectname) %(refname)' "$1"; }
{
  [ -z "$head" ] || echo "$head HEAD"
  refs refs/heads
  refs refs/remotes | while read -r id name; do
    case $name in */HEAD) continue ;; esac
    if [ ! -s "$common/logs/$name" ] || tail -n 1 "$common/logs/$name" | cut -s -f 2 |
      grep -qE '^(update by push|fetch|pull|clone|remote)'; then echo "$id $name"; fi
  done
} >"$TMPDIR/refs"
sed 's/^/ref /' "$TMPDIR/refs"
"#;

/// Follows [`PRINT_REFS`]. The last part is a list of paths, each ended by a zero byte.
const PRINT_HISTORY: &str = r#"[ ! -f "$common/shallow" ] || cp "$common/shallow" "$GIT_DIR/shallow"
echo "branch $(git --git-dir=.git symbolic-ref -q --short HEAD || true)"
tips() { grep -E " ($1)" "$TMPDIR/refs" | cut -d ' ' -f 1; }
list() { git rev-list --ignore-missing --stdin "$@"; }
{ tips 'HEAD|refs/heads/'; for id in $TIPS; do echo "^$id"; done; } >"$TMPDIR/new"
list --max-count=200 --format='new %H %<(200,trunc)%s' <"$TMPDIR/new"
tips refs/remotes/ | sed 's/^/^/' >"$TMPDIR/remotes"
{ cat "$TMPDIR/new" "$TMPDIR/remotes" | list --max-count=200
  { tips HEAD; cat "$TMPDIR/remotes"; } | list --max-count=1; } | sed 's/^/unpushed /'
[ -z "$IDS" ] || git rev-parse $(printf -- '--disambiguate=%s ' $IDS) |
  git cat-file --batch-check='%(objecttype) %(objectname)' | sed -nE 's/^(commit|tag) /known /p' | head -n 2000
printf '\0'
git diff-tree -r -z --name-only --no-renames "${head:-$(git hash-object -t tree /dev/null)}" "$tree" >"$TMPDIR/left"
head -c 500000 "$TMPDIR/left""#;

/// The commit of each ref that was printed.
fn refs(printed: &str) -> HashMap<String, String> {
    let pairs = printed.lines().filter_map(|line| line.strip_prefix("ref ")?.split_once(' '));
    pairs.map(|(id, name)| (name.to_owned(), id.to_owned())).collect()
}

/// The working files and the refs, as they are now.
pub async fn state(call: &Call, path: &str) -> Printed<BaselineRepository> {
    let printed = git::run(call, path, &format!("{PRINT_TREE}{PRINT_REFS}"), []).await?;
    Ok(printed.map(|printed| BaselineRepository {
        path: path.to_owned(),
        tree: printed.lines().next().unwrap_or_default().to_owned(),
        refs: refs(&printed),
    }))
}

/// `ids` are words that may be commits' ids, whole or in part.
pub async fn since(call: &Call, before: &BaselineRepository, ids: &[String]) -> Printed<RepositoryHistory> {
    let tips: BTreeSet<&str> = before.refs.values().map(String::as_str).collect();
    let ids = ids.iter().map(String::as_str).filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let ids = ids.collect::<Vec<_>>().join(" ");
    let env = [("TIPS", Vec::from_iter(tips).join(" ")), ("IDS", first_bytes(&ids, MAX_ASKED_BYTES).to_owned())];
    let printed = git::run(call, &before.path, &format!("{PRINT_REFS}{PRINT_HISTORY}"), env).await?;
    Ok(printed.map(|printed| parse(before, &printed)))
}

fn parse(before: &BaselineRepository, printed: &str) -> RepositoryHistory {
    let (lines, paths) = printed.split_once('\0').unwrap_or((printed, ""));
    let tagged = |tag: &'static str| lines.lines().filter_map(move |line| line.strip_prefix(tag));
    let unpushed: BTreeSet<&str> = tagged("unpushed ").collect();
    let commit = |line: &str| {
        let (id, subject) = line.split_once(' ').unwrap_or((line, ""));
        let subject = first_bytes(subject.trim(), MAX_SUBJECT_BYTES).to_owned();
        GitCommit { id: id.to_owned(), subject, is_pushed: !unpushed.contains(id) }
    };
    let now = refs(lines);
    let change = |name: &String| {
        let [before, after] = [&before.refs, &now].map(|refs| refs.get(name).cloned().unwrap_or_default());
        let remote = name.strip_prefix("refs/remotes/");
        let name = remote.or(name.strip_prefix("refs/heads/"))?.to_owned();
        (before != after).then_some(BranchChange { name, is_remote: remote.is_some(), before, after })
    };
    let names: BTreeSet<&String> = before.refs.keys().chain(now.keys()).collect();
    let whole_paths = paths.split_inclusive('\0').filter_map(|path| path.strip_suffix('\0'));
    RepositoryHistory {
        path: before.path.clone(),
        branch: tagged("branch ").next().unwrap_or_default().to_owned(),
        head: now.get("HEAD").map(|id| commit(id)),
        new_commits: tagged("new ").map(commit).collect(),
        branches: names.into_iter().filter_map(change).collect(),
        uncommitted: whole_paths.map(|path| git::prefix(&before.path) + path).collect(),
        known_commit_ids: tagged("known ").map(str::to_owned).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_or_a_path_can_not_pass_for_a_fact() {
        let before = BaselineRepository {
            path: "app".into(),
            refs: refs("ref a1 HEAD\nref a1 refs/heads/main\nref a1 refs/remotes/origin/main"),
            ..BaselineRepository::default()
        };
        let printed = "ref b2 HEAD\nref b2 refs/heads/main\nref a1 refs/remotes/origin/main\nbranch main\n\
            commit b2\nnew b2 known c3   \nunpushed b2\n\0새 글\nknown d4\0cut sho";
        let commit = GitCommit { id: "b2".into(), subject: "known c3".into(), is_pushed: false };
        let moved = BranchChange { name: "main".into(), is_remote: false, before: "a1".into(), after: "b2".into() };
        let expected = RepositoryHistory {
            path: "app".into(),
            branch: "main".into(),
            head: Some(GitCommit { subject: String::new(), ..commit.clone() }),
            new_commits: vec![commit],
            branches: vec![moved],
            uncommitted: vec!["app/새 글\nknown d4".into()],
            known_commit_ids: Vec::new(),
        };
        assert_eq!(parse(&before, printed), expected);
    }
}
