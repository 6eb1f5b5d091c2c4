//! Serving a conversation's files. A model or a stranger wrote them, so none is ever served as a page or a script.

use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use guildhall_proto::gateway::{ChatFile, GetConversationFileRequest};
use url::form_urlencoded::byte_serialize;

use super::{Place, gateway};
use crate::fields::Fields;
use crate::ui::Problem;
use crate::visit::{Visit, ask};

/// Only a file whose own bytes are a picture's is shown. Any other is saved, whatever its name says.
pub async fn download(visit: Visit, query: Fields) -> Result<Response, Problem> {
    let (turn_id, path, position) = (query.exact("turn"), query.exact("path"), query.get("at").parse().unwrap_or(0));
    let file = Some(ChatFile { turn_id, path, position, ..ChatFile::default() });
    let request = GetConversationFileRequest { conversation: Place::of(&visit, &query)?.name(), file };
    let file = ask(gateway(&visit).get_conversation_file(request)).await?;
    let (media_type, manner) = match file.picture_type.as_str() {
        "" => ("application/octet-stream", "attachment"),
        picture => (picture, "inline"),
    };
    let name = byte_serialize(file.name.as_bytes()).collect::<String>().replace('+', "%20").replace('*', "%2A");
    let headers =
        [(CONTENT_TYPE, media_type.to_owned()), (CONTENT_DISPOSITION, format!("{manner}; filename*=UTF-8''{name}"))];
    Ok((headers, file.content).into_response())
}
