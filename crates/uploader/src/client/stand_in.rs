//! A scripted server, for the replies that a real one rarely gives.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread::JoinHandle;

use url::Url;

use super::{Client, ServerArgs};
use crate::ci::Ci;

pub struct Request {
    pub head: String,
    pub body: Vec<u8>,
}

/// Answers one request with each status (and any headers) and body, then gives the requests.
pub fn serve(replies: &[(&str, &str)]) -> (Url, JoinHandle<Vec<Request>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap()).parse().unwrap();
    let spell = |(head, body): &(&str, &str)| {
        format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
    };
    let replies: Vec<_> = replies.iter().map(spell).collect();
    let answer = move |reply: String| {
        let (mut stream, _) = listener.accept().unwrap();
        let request = read_request(&stream);
        stream.write_all(reply.as_bytes()).unwrap();
        request
    };
    (url, std::thread::spawn(move || replies.into_iter().map(answer).collect()))
}

fn read_request(stream: &TcpStream) -> Request {
    let mut reader = BufReader::new(stream);
    let lines: Vec<_> = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = lines.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).unwrap();
    Request { head: lines.join("\n"), body }
}

pub fn client(url: &Url) -> Client {
    let args = ServerArgs { server: Some(url.to_string()), repo: None, retries: Some(0) };
    args.client(&[("COVERLINE_TOKEN", "token")].into_iter().collect(), &Ci::default(), None, None).unwrap()
}
