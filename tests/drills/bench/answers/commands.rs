//! The commands, each timed as a person would time it: from the start of its process to its end.

use guildhall_tests::Stack;

use super::Timing;
use super::year::date;

/// A word in capitals stands for one of the store's ids.
const TIMED: &str = "\
--help; status; status --usage --days 365; health; doctor; doctor --lint; logs; routes; console; token; token list; \
completions bash; init; explain MESSAGE; explain --recent; explain --recent --reason api --all; chat cy Go.; \
agents list; channels status; channels dead-letters; pairing list; pairing list --approved; models list; tools mother; \
skills list; skills show minutes; skills workshop list --all; \
config get; config schema; config history; config diff; config diff 1; config patch {language:'ko'} --dry-run; \
config rollback --dry-run; approvals list; approvals list --all; approvals show APPROVAL; approvals standing; \
sessions list; sessions list --agent herald; sessions show SESSION; sessions show SESSION --context; sessions usage; \
sessions usage --days 365 --by room; memory search --agent ada paragraph limits; memory changes; memory status; \
memory audiences; tasks list; tasks show TASK; tasks audit; \
cron list; cron runs job0; cron pause job0; cron resume job0; cron add job0 --every 24h --message Go. --deliver none --replace; \
cron next @daily; workflow list; workflow runs digest; workflow show RUN; workflow report digest; workflow review digest; \
audit list; audit list --agent herald; audit list --kind approval; audit list --kind publication; audit list --day DAY; \
audit export --day DAY; storage status; score home/article.md; \
guild status; guild status SUB-001; guild members; guild points; guild ledger; guild leaderboard; guild export ledger; \
guild report; guild wording; guild adjust writer0 1 thanks; guild member writer0 --name Ann";

const WHOLE: &str =
    "audit verify; audit export; sessions export SESSION; storage prune; memory reindex; backup year.tar";

/// These run until they are stopped, or wait for a person, a model or the network.
const WAITING: &str = "up; serve; setup; eval; models test; models update; mcp login; mcp logout; skills install; \
sessions replay; memory consolidate; workflow run; workflow test; workflow check; channels add; service install; service uninstall";

/// These make a change that can't be made five times over.
const ONE_OFF: &str = "import openclaw; restore; agents add; agents remove; channels retry; channels discard; \
pairing approve; pairing revoke; token create; token revoke; skills trust; skills workshop inspect; skills workshop apply; \
skills workshop reject; approvals approve; approvals deny; approvals revoke; sessions reset; memory undo; memory forget; \
tasks cancel; cron remove; cron run; workflow case; workflow correct; workflow promote; workflow rollback; guild submit; \
guild review; guild decline; guild reassign; guild unpublish; guild adopt; guild approve; guild reject; guild retry; \
guild withdraw; guild bot; guild persona; guild redeem; guild analytics";

pub async fn time(stack: &Stack) -> Vec<Timing> {
    let first = async |command: &str, pointer: &str| {
        let listed = stack.cli(&command.split(' ').chain(["--json"]).collect::<Vec<_>>()).await.json();
        listed.pointer(pointer).and_then(|id| id.as_str()).unwrap_or_else(|| panic!("{command}: {listed}")).to_owned()
    };
    let ids = [
        ("MESSAGE", stack.say("ada", "Go.").await.id),
        ("SESSION", first("sessions list --agent ada --audience owner", "/sessions/0/key").await),
        ("APPROVAL", first("approvals list", "/approvals/0/id").await),
        ("TASK", first("tasks list", "/tasks/0/id").await),
        ("RUN", first("workflow runs digest", "/runs/0/id").await),
        ("DAY", date(200).to_string()),
    ];
    let mut timings = Vec::new();
    for (list, is_whole) in [(TIMED, false), (WHOLE, true)] {
        for line in list.split("; ") {
            let filled = |word| ids.iter().find(|(name, _)| *name == word).map_or(word, |(_, id)| id.as_str());
            let words: Vec<&str> = line.split(' ').map(filled).collect();
            let run = async || {
                let ran = stack.cli(&words).await;
                // A finding is an answer, and a refusal is none.
                let is_refused = ran.code == 2 || ran.stderr.starts_with("guildhall: ");
                is_refused.then(|| ran.stderr.lines().next().unwrap_or_default().to_owned())
            };
            timings.push(Timing::of(format!("guildhall {line}"), is_whole, run).await);
        }
    }
    timings
}

/// The commands that none of the lists above has, so that a new one is not left out unnoticed.
pub async fn unlisted(stack: &Stack) -> Vec<String> {
    let reference = stack.cli(&["reference", "commands"]).await.stdout;
    let names =
        reference.lines().filter(|line| line.starts_with("###")).map(|line| line.trim_start_matches(['#', ' ']));
    let listed: Vec<&str> = [TIMED, WHOLE, WAITING, ONE_OFF].iter().flat_map(|list| list.split("; ")).collect();
    let is_listed = |name: &str| listed.iter().any(|line| format!("{line} ").starts_with(&format!("{name} ")));
    names.filter(|name| !is_listed(name)).map(str::to_owned).collect()
}
