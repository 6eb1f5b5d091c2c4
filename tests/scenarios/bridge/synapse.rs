//! A real Matrix server on loopback, which knows no other server, and its users.

use std::path::PathBuf;
use std::process::Command;

use guildhall_tests::bridge::next_number;
use guildhall_tests::{Process, Site, Value, eventually, http, json};
use reqwest::Method;

const SERVER_NAME: &str = "example.org";

pub struct Synapse {
    pub url: String,
    _process: Process,
    /// It has the server's files, port and log.
    _site: Site,
}

pub struct User {
    pub id: String,
    pub token: String,
    url: String,
    client: reqwest::Client,
}

/// The Python of the venv that a variable names.
pub fn python(venv: &str) -> Command {
    let folder = std::env::var_os(venv).unwrap_or_else(|| panic!("set {venv}, or run `make test`"));
    let mut command = Command::new(PathBuf::from(folder).join("bin/python"));
    command.env_clear().env("PYTHONDONTWRITEBYTECODE", "1");
    command
}

impl Synapse {
    /// Messages keep the server's own rate limit.
    pub async fn start() -> Self {
        let site = Site::new();
        let address = site.spare_address();
        let port: u16 = address.rsplit(':').next().unwrap().parse().unwrap();
        let resources = [json!({ "names": ["client"] })];
        let config = json!({
            "server_name": SERVER_NAME,
            "listeners": [{ "port": port, "bind_addresses": ["127.0.0.1"], "type": "http", "resources": resources }],
            "database": { "name": "sqlite3", "args": { "database": ":memory:" } },
            "media_store_path": site.path("media"),
            "signing_key_path": site.write("signing.key", format!("ed25519 a_test {}", "A".repeat(43))),
            "macaroon_secret_key": "for-tests",
            "report_stats": false,
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "send_federation": false,
            "enable_registration": true,
            "enable_registration_without_verification": true,
            "bcrypt_rounds": 4,
            "rc_registration": { "per_second": 100, "burst_count": 100 },
        });
        let mut command = python("GUILDHALL_TEST_SYNAPSE");
        command.args(["-m", "synapse.app.homeserver", "--config-path"]);
        command.arg(site.write("homeserver.yaml", config.to_string())).current_dir(site.path(""));
        let (process, url) = (site.background(&mut command), format!("http://{address}"));
        eventually("Synapse to start", async || {
            assert!(process.is_running(), "Synapse ended as it started");
            http().get(format!("{url}/health")).send().await.is_ok()
        })
        .await;
        Self { url, _process: process, _site: site }
    }

    pub async fn register(&self, name: &str) -> User {
        let nobody = User { id: String::new(), token: String::new(), url: self.url.clone(), client: http() };
        let request = json!({ "username": name, "password": "for-tests", "auth": { "type": "m.login.dummy" } });
        let user = nobody.call(Method::POST, "register", request).await;
        User { id: text(&user["user_id"]), token: text(&user["access_token"]), ..nobody }
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

impl User {
    async fn call(&self, method: Method, path: &str, body: Value) -> Value {
        let mut request = self.client.request(method, format!("{}/_matrix/client/v3/{path}", self.url));
        if !self.token.is_empty() {
            request = request.bearer_auth(&self.token);
        }
        if !body.is_null() {
            request = request.json(&body);
        }
        let response = request.send().await.unwrap();
        let (status, answer) = (response.status(), response.json::<Value>().await.unwrap());
        assert!(status.is_success(), "{path}: {answer}");
        answer
    }

    pub async fn create_room(&self, guests: &[&User], is_direct: bool) -> String {
        let invite: Vec<&str> = guests.iter().map(|guest| guest.id.as_str()).collect();
        let request = json!({ "preset": "private_chat", "invite": invite, "is_direct": is_direct });
        text(&self.call(Method::POST, "createRoom", request).await["room_id"])
    }

    pub async fn member_count(&self, room: &str) -> usize {
        let members = self.call(Method::GET, &format!("rooms/{room}/joined_members"), Value::Null).await;
        members["joined"].as_object().unwrap().len()
    }

    pub async fn invite(&self, room: &str, guest: &User) {
        self.call(Method::POST, &format!("rooms/{room}/invite"), json!({ "user_id": guest.id })).await;
    }

    /// Joins the one room that this user is invited to, once there is one.
    pub async fn accept_invitation(&self) -> String {
        let room = eventually("an invitation", async || {
            // Synapse would answer the same request from its cache.
            let news = self.call(Method::GET, &format!("sync?timeout={}", next_number()), Value::Null).await;
            news["rooms"]["invite"].as_object().and_then(|rooms| rooms.keys().next().cloned())
        })
        .await;
        self.call(Method::POST, &format!("rooms/{room}/join"), json!({})).await;
        room
    }

    /// Returns the event's id.
    pub async fn send(&self, room: &str, content: Value) -> String {
        let path = format!("rooms/{room}/send/m.room.message/{}", next_number());
        text(&self.call(Method::PUT, &path, content).await["event_id"])
    }

    pub async fn say(&self, room: &str, body: &str) -> String {
        self.send(room, json!({ "msgtype": "m.text", "body": body })).await
    }

    /// Returns the file's `mxc://` address.
    pub async fn upload(&self, content: &'static str) -> String {
        let request = self.client.post(format!("{}/_matrix/media/v3/upload", self.url)).bearer_auth(&self.token);
        let response = request.header("content-type", "text/plain").body(content).send().await.unwrap();
        text(&response.json::<Value>().await.unwrap()["content_uri"])
    }

    pub async fn download(&self, address: &str) -> String {
        let url = format!("{}/_matrix/client/v1/media/download/{}", self.url, address.trim_start_matches("mxc://"));
        self.client.get(url).bearer_auth(&self.token).send().await.unwrap().text().await.unwrap()
    }

    /// Waits until others have sent at least this many messages to a room, and returns all of theirs, oldest first.
    pub async fn wait_messages(&self, room: &str, count: usize) -> Vec<Value> {
        eventually("messages in a Matrix room", async || {
            let page = self.call(Method::GET, &format!("rooms/{room}/messages?dir=f&limit=500"), Value::Null).await;
            let is_theirs = |event: &&Value| event["type"] == "m.room.message" && event["sender"] != self.id.as_str();
            let messages: Vec<Value> = page["chunk"].as_array().unwrap().iter().filter(is_theirs).cloned().collect();
            (messages.len() >= count).then_some(messages)
        })
        .await
    }
}
