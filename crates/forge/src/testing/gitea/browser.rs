//! Gitea's sign-in and consent pages, filled in as a person would.

use std::collections::BTreeMap;

use reqwest::header::{COOKIE, LOCATION, SET_COOKIE};
use reqwest::{Client, RequestBuilder, Response};
use url::Url;

use super::process::PASSWORD;

async fn sign_in(client: &Client, site: &Url, login: &str) -> Cookies {
    let mut cookies = Cookies::default();
    let sign_in = site.join("/user/login").unwrap();
    let mut fields = hidden_fields(cookies.send(client.get(sign_in.clone())).await).await;
    fields.extend([("user_name".into(), login.into()), ("password".into(), PASSWORD.into())]);
    cookies.send(client.post(sign_in).form(&fields)).await;
    cookies
}

pub async fn revoke_grants(client: &Client, site: &Url, login: &str) {
    let mut cookies = sign_in(client, site, login).await;
    let settings = site.join("/user/settings/applications").unwrap();
    let fields = hidden_fields(cookies.send(client.get(settings.clone())).await).await;
    let page = cookies.send(client.get(settings)).await.text().await.unwrap();
    for address in page.split('"').filter(|value| value.starts_with('/') && value.contains("/revoke/")) {
        let reply = cookies.send(client.post(site.join(address).unwrap()).form(&fields)).await;
        assert!(reply.status().is_success(), "{address}: {}", reply.status());
    }
}

pub async fn authorize(client: &Client, url: &Url, login: &str) -> Url {
    let mut cookies = sign_in(client, url, login).await;
    let mut reply = cookies.send(client.get(url.clone())).await;
    // Consent is asked for only the first time.
    if !reply.status().is_redirection() {
        let mut fields = hidden_fields(reply).await;
        fields.insert("granted".into(), "true".into());
        reply = cookies.send(client.post(url.join("/login/oauth/grant").unwrap()).form(&fields)).await;
    }
    reply.headers().get(LOCATION).expect("Gitea refused the sign-in").to_str().unwrap().parse().unwrap()
}

#[derive(Default)]
struct Cookies(BTreeMap<String, String>);

impl Cookies {
    async fn send(&mut self, request: RequestBuilder) -> Response {
        let pairs: Vec<_> = self.0.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let reply = request.header(COOKIE, pairs.join("; ")).send().await.unwrap();
        let set = reply.headers().get_all(SET_COOKIE).iter();
        let set = set.filter_map(|cookie| cookie.to_str().ok()?.split(';').next()?.split_once('='));
        self.0.extend(set.map(|(name, value)| (name.to_owned(), value.to_owned())));
        reply
    }
}

async fn hidden_fields(page: Response) -> BTreeMap<String, String> {
    let attribute = |tag: &str, name: &str| Some(tag.split_once(&format!(" {name}=\""))?.1.split('"').next()?.into());
    let page = page.text().await.unwrap();
    let tags = page.split("<input type=\"hidden\"").skip(1);
    tags.filter_map(|tag| attribute(tag, "name").zip(attribute(tag, "value"))).collect()
}
