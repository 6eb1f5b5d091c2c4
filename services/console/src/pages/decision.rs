//! What the router decided for a message, laid out from the report that the CLI prints too.

use guildhall_domain::Reason;
use guildhall_proto::router::explain_request::Subject;
use guildhall_proto::router::{ExplainRequest, ExplainResponse, Step};
use guildhall_report::{CONFIG_FILE, DecisionReport, KeyLocation, StepReport};
use tonic::Status;

use crate::reader::{Reader, t, translate};
use crate::ui::*;
use crate::visit::{Visit, ask};

pub async fn explain(visit: &Visit, subject: Subject) -> Result<ExplainResponse, Status> {
    // The journals of a long chain can pass the default limit.
    let mut router = visit.clients.router().max_decoding_message_size(usize::MAX);
    ask(router.explain(ExplainRequest { subject: Some(subject) })).await
}

pub fn view(report: &DecisionReport) -> Html {
    let agents = list(report.answering.iter().map(|it| strong(&it.agent_id)));
    let reply = facts([(t!("agent"), agents), (t!("reply"), report.reply.as_ref().map(Html::from).into())]);
    let sessions = list(report.answering.iter().map(|it| code(&it.session_key)));
    let details = facts([(t!("reason"), code(&report.reason)), (t!("session"), sessions)]);
    // The rules matter to a person only when one of them stopped the message.
    let steps = match report.steps.iter().all(|step| step.passed) {
        true => folded(t!("rules"), group("stack", html![rules(&report.steps), details])),
        false => html![rules(&report.steps), folded(t!("technical-details"), details)],
    };
    let title = html![translate("reason", &report.reason), state(report.outcome)];
    card(title, html![report.fix.as_deref().map(fix), group("buttons", remedy(&report.reason)), reply, steps])
}

/// A link to the page on which this reason can be removed.
fn remedy(reason: &str) -> Option<Html> {
    use Reason::*;
    let (address, label) = match Reason::parse(reason)? {
        ServerNotListed | RoomNotListed | RoomDisabled | NoMention | SenderNotAllowed => {
            ("/settings/rooms", t!("go-to-rooms"))
        }
        AccountDisabled | DmDisabled | DmNotAllowed | NoBinding => ("/settings/bots", t!("go-to-bots")),
        Pairing => ("/inbox", t!("go-to-inbox")),
        _ => return None,
    };
    Some(link_as("button", address, label))
}

pub fn step_report(step: &Step) -> StepReport {
    StepReport::new(step, Reader::language())
}

pub fn rules(steps: &[StepReport]) -> Html {
    element("ol", "rules", steps.iter().map(rule).collect::<Html>())
}

fn rule(step: &StepReport) -> Html {
    let (class, result) = if step.passed { ("passed", t!("state-passed")) } else { ("stopped", t!("state-stopped")) };
    let words = html![ticked(&step.detail), aside(step.key.as_ref().map(key))];
    element("li", class, html![element("span", "unseen", result), strong(&step.rule), group("", words)])
}

/// Where a rule's key is in the config, or that it is not set.
pub fn key(key: &KeyLocation) -> Html {
    html![location(&key.path, CONFIG_FILE, key.line), (!key.is_set).then(|| html![" · ", t!("not-set")])]
}
