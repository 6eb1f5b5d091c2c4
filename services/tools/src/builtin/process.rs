//! `process`: reading, writing to and ending the commands that `exec` left in the background.

use std::time::{Duration, Instant};

use guildhall_proto::common::{OpenWork, Receipt, ToolStatus};
use guildhall_proto::tools::{Process as Record, ProcessRequest};
use guildhall_store::tools::processes as records;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::sleep;

use crate::call::Call;
use crate::processes::log::{Log, Stretch};
use crate::provenance::{self, Origins, Source, marks};
use crate::tool::{Output, Plan, Subject, Tool, ToolError};
use crate::{clock, processes, text};

const MAX_WAIT_MILLIS: u32 = 120_000;
/// How long a call waits for the answer to what it wrote.
const ANSWER_MILLIS: u32 = 1000;
const ENDING_MILLIS: u32 = 15_000;
const POLL: Duration = Duration::from_millis(50);
const LOG_LINES: usize = 200;

pub struct Process;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Args {
    action: Action,
    session_id: Option<String>,
    #[serde(default)]
    #[schemars(length(max = 64_000))]
    data: String,
    /// Close its input
    #[serde(default)]
    eof: bool,
    /// For poll: milliseconds to wait for its end
    timeout: Option<u32>,
    /// For log: the first line
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    List,
    Poll,
    Log,
    Write,
    Submit,
    Kill,
    Remove,
}

impl Tool for Process {
    type Args = Args;
    const NAME: &str = "process";
    const DESCRIPTION: &str = "Your background commands, 8 at most: list them, poll one for new output, read its log, \
        write to its input (submit adds a newline), or kill it.";
    const ALIASES: &[(&str, &str)] = &[("id", "sessionId"), ("text", "data"), ("timeoutMs", "timeout")];

    fn lacks(settings: &crate::tool::Settings, agent: &guildhall_config::Agent) -> Option<String> {
        super::exec::Exec::lacks(settings, agent).map(|_| "`exec` can't run here".to_owned())
    }

    /// What is written to a shell or an interpreter is a command, and is judged as one.
    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        if args.data.trim().is_empty() || !matches!(args.action, Action::Write | Action::Submit) {
            return Ok(Plan::harmless().inside());
        }
        running(find(call, args).await?)?;
        let destinations = super::exec::destinations(call);
        Ok(Plan { destinations, acts_as: Some("exec"), ..Plan::on(Subject::Command(args.data.trim().to_owned())) })
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        if args.action == Action::List {
            return list(call).await;
        }
        let (work, mut record) = find(call, &args).await?;
        let log = Log::open(&call.files().access, &work.id).map_err(unreadable)?;
        let mut request = ProcessRequest::default();
        match args.action {
            Action::List | Action::Log => {}
            Action::Poll => request.watch_millis = args.timeout.unwrap_or(0).min(MAX_WAIT_MILLIS),
            Action::Kill | Action::Remove => (request.ends, request.watch_millis) = (true, ENDING_MILLIS),
            Action::Write | Action::Submit => {
                running((work.clone(), record.clone()))?;
                request.input = args.data.clone() + if args.action == Action::Submit { "\n" } else { "" };
                request.provenance =
                    marks::needs_mark(call, "shared/").then(|| marks::new_mark(call, "what was typed into a command"));
                (request.closes_input, request.watch_millis) = (args.eof, ANSWER_MILLIS);
            }
        }
        if record.ending.is_empty() && request.watch_millis > 0 {
            record = ask(call, &work, &request).await?;
        }
        let Stretch { bytes, lost } =
            if args.action == Action::Log { log.all() } else { log.take_unseen() }.map_err(unreadable)?;
        let mut printed = call.settings.redactor.mask_known(String::from_utf8_lossy(&bytes).into_owned());
        let mut notes = Vec::from_iter((lost > 0).then(|| format!("{lost} bytes before this are no longer kept")));
        if args.action == Action::Log {
            notes.extend(keep_lines(&mut printed, args.offset, args.limit.unwrap_or(LOG_LINES)));
        }
        if args.timeout.is_some_and(|millis| millis > MAX_WAIT_MILLIS) {
            notes.push(format!("a poll waits for at most {MAX_WAIT_MILLIS} ms"));
        }
        notes.extend(record.ending.is_empty().then(|| "still running".to_owned()));
        let notes = format!("{}\n{}", text::bracketed(notes), record.ending);
        let provenance = match log.has_reached_out() {
            true => {
                provenance::of_result(
                    call,
                    &Source::outside("the output of a command that took in outside text").retold(),
                    ToolStatus::Ok,
                )
                .await
            }
            false => record.provenance,
        };
        Ok(Output {
            receipt: Receipt { provenance, ..Receipt::default() },
            ..Output::text(text::page_with(printed, notes.trim()))
        })
    }
}

fn unreadable(error: std::io::Error) -> ToolError {
    ToolError::failed(format!("its output can't be read: {error}"))
}

async fn find(call: &Call, args: &Args) -> Result<(OpenWork, Record), ToolError> {
    let id = args.session_id.as_deref().ok_or_else(|| ToolError::refused("name the process in sessionId"))?.trim();
    let found = processes::of(call).await?.into_iter().find(|(work, _)| work.id == id);
    found.ok_or_else(|| ToolError::failed(format!("you have no process {id:?} here; the action list shows yours")))
}

fn running((work, record): (OpenWork, Record)) -> Result<(), ToolError> {
    match record.ending.as_str() {
        "" => Ok(()),
        ending => Err(ToolError::failed(format!("process {} has ended: {ending}", work.id))),
    }
}

async fn list(call: &Call) -> Result<Output, ToolError> {
    let all = processes::of(call).await?;
    let line = |(work, record): &(OpenWork, Record)| {
        let seconds = (clock::now() - clock::millis(record.start_time)) / 1000;
        let state = record.ending.lines().last().unwrap_or("[running]");
        format!("{} {state} begun {seconds} s ago: {}", work.id, work.title)
    };
    let lines: Vec<String> = all.iter().map(line).collect();
    // A command that was written with outside text in view may repeat it.
    let mut earlier = all.iter().map(|(_, record)| Origins(record.call.as_ref().and_then(|it| it.provenance.as_ref())));
    let source = earlier.find_map(Origins::exposed_by).map(Source::outside).unwrap_or_default().retold();
    let receipt =
        Receipt { provenance: provenance::of_result(call, &source, ToolStatus::Ok).await, ..Receipt::default() };
    Ok(Output {
        receipt,
        ..Output::text(if lines.is_empty() { "You have none here.".to_owned() } else { lines.join("\n") })
    })
}

/// Passes a request on, and returns the record once the process has ended or the request's time is up.
async fn ask(call: &Call, work: &OpenWork, request: &ProcessRequest) -> Result<Record, ToolError> {
    // The replica that runs it hears of the wait a little late. It must not take us to be waiting when we have left.
    let told = ProcessRequest { watch_millis: request.watch_millis.saturating_sub(500), ..request.clone() };
    let deadline = Instant::now() + Duration::from_millis(request.watch_millis.into());
    if !records::ask(call.store(), &work.id, &told).await? {
        return Err(ToolError::failed("too much has been asked of it already; try again soon"));
    }
    let wait = async {
        loop {
            sleep(POLL).await;
            let record = records::find(call.store(), &work.audience, &work.id).await?.unwrap_or_default();
            if !record.ending.is_empty() || Instant::now() >= deadline {
                return Ok(record);
            }
        }
    };
    tokio::select! {
        record = wait => record,
        why = crate::stopping::until_stopped(call) => Err(ToolError::failed(format!("its work is over. {why}"))),
    }
}

/// Keeps some lines, by default the last, and says which if they are not all.
fn keep_lines(printed: &mut String, offset: Option<usize>, limit: usize) -> Option<String> {
    let total = printed.lines().count();
    let first = offset.unwrap_or(total.saturating_sub(limit)).min(total);
    let end = first.saturating_add(limit).min(total);
    *printed = printed.split_inclusive('\n').skip(first).take(limit).collect();
    (end - first < total).then(|| format!("lines {first} to {end} of {total}; offset and limit give others"))
}
