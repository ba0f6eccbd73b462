//! Bytes in flight within the run, and peers outside it.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream, UdpSocket},
    os::unix::net::UnixListener,
    sync::mpsc,
    thread,
    time::Duration,
};

use understudy_supervisor::{Caveat, Outcome, OwnThread, Patience};

use super::run::{HOUR, Run, output_of, prints, python};

/// Counts the false timeouts when both sides write in pieces, which Nagle's algorithm holds back.
pub const SPLIT_WRITES: &str = "
    listener = socket.create_server(('127.0.0.1', 0))
    def exchange(peer):
        peer.send(b'a'), peer.send(b'b')
    def receive(peer):
        return all(select.select([peer], [], [], 600)[0] and peer.recv(1) for _ in range(2))
    def serve():
        peer, _ = listener.accept()
        while receive(peer):
            exchange(peer)
    in_thread(serve)
    client = socket.create_connection(listener.getsockname())
    print(sum(exchange(client) or not receive(client) for _ in range(10)))
";

/// Without any span to wait out, only what is certain counts.
const IMPATIENT: Patience = Patience {
    answer: HOUR,
    more: Duration::ZERO,
    opening: Duration::ZERO,
};

fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

fn spawn_client(run: &mut Run, port: u16, program: &str) -> understudy_supervisor::Tree {
    let mut command = python(program);
    command.env("PORT", port.to_string());
    run.spawn(command)
}

#[test]
fn split_writes_within_the_tree_meet_no_timeout() {
    assert_eq!(output_of(python(SPLIT_WRITES)), "0");
}

prints! {
    a_peer_that_does_not_read_is_rest: "
        listener = socket.create_server(('127.0.0.1', 0))
        client = socket.create_connection(listener.getsockname(), timeout=600)
        peer, _ = listener.accept()
        try:
            client.sendall(bytes(10**8))
        except TimeoutError:
            say('full')
    " => "600 full";
    a_unix_socket_of_the_tree_is_not_outside: "
        listener, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
        listener.bind('docker.sock'), listener.listen()
        client.connect(os.path.abspath('docker.sock')), client.send(b'?')
        say(select.select([client], [], [], 50_000)[0])
    " => "50000 []";
}

#[test]
fn a_slow_enlisted_server_that_splits_its_writes_meets_no_timeout() {
    let mut run = Run::new();
    let (listener, port) = listen();
    let (introduce, introduced) = mpsc::channel();
    thread::spawn(move || {
        introduce.send(OwnThread::current()).unwrap();
        let (mut stream, _) = listener.accept().unwrap();
        while stream.read_exact(&mut [0; 2]).is_ok() {
            thread::sleep(Duration::from_millis(5));
            stream.write_all(b"a").unwrap();
            stream.write_all(b"b").unwrap();
        }
    });
    run.supervisor.declare_port(port);
    run.supervisor.enlist(introduced.recv().unwrap());
    let program = "
        # An IPv6 socket with an IPv4 address, as Java makes them.
        client = socket.create_connection(('::ffff:127.0.0.1', os.environ['PORT']), timeout=600)
        for _ in range(10):
            client.send(b'a'), client.send(b'b'), client.recv(1), client.recv(1)
        time.sleep(50_000)
        say()
    ";
    let tree = spawn_client(&mut run, port, program);
    assert_eq!(run.finish(tree), "50000");
}

#[test]
fn an_unanswered_request_to_a_declared_port_times_out_on_virtual_time() {
    let mut run = Run::new();
    let (_listener, port) = listen();
    run.supervisor.declare_port(port);
    let program = "
        client = socket.create_connection(('127.0.0.1', os.environ['PORT']))
        client.send(b'?')
        say(select.select([client], [], [], 50_000)[0])
    ";
    let tree = spawn_client(&mut run, port, program);
    assert_eq!(run.finish(tree), "50000 []");
}

#[test]
fn an_outside_peer_holds_the_clock_until_it_answers_and_its_idle_connection_does_not() {
    let mut run = Run::new();
    run.supervisor.set_patience(IMPATIENT);
    let (listener, port) = listen();
    // The second question follows the first answer at once, and comes from a thread older than the
    // socket.
    let program = "
        connected, epoll = threading.Event(), select.epoll()
        def ask():
            connected.wait()
            for _ in range(2):
                client.send(b'?')
                print(client.recv(1) if epoll.poll(3600) else 'timeout', flush=True)
            time.sleep(50_000)
        asker = in_thread(ask)
        client = socket.create_connection(('127.0.0.1', os.environ['PORT']))
        epoll.register(client, select.EPOLLIN), connected.set(), asker.join()
    ";
    let tree = spawn_client(&mut run, port, program);
    let outside = Outcome::Outside(format!("127.0.0.1:{port}"));
    assert_eq!(run.rest(), outside);
    let (mut database, _) = listener.accept().unwrap();
    for _ in 0..2 {
        database.read_exact(&mut [0]).unwrap();
        assert_eq!(run.rest(), outside);
        assert_eq!(
            run.supervisor
                .advance_to(2 * HOUR, HOUR, Duration::from_millis(30)),
            Outcome::Busy
        );
        assert!(run.clock.elapsed() < HOUR);
        database.write_all(b"!").unwrap();
    }
    assert_eq!(run.finish(tree), "b'!'\nb'!'");
}

#[test]
fn a_synchronous_client_is_awaited_until_its_answer_is_whole() {
    let mut run = Run::new();
    run.supervisor.set_patience(IMPATIENT);
    let (listener, port) = listen();
    let program = "
        client = socket.create_connection(('127.0.0.1', os.environ['PORT']), timeout=3600)
        client.send(b'?'), client.recv(1), print('part', flush=True), client.recv(1)
        client.send(b'bye'), client.close(), time.sleep(50_000)
    ";
    let tree = spawn_client(&mut run, port, program);
    let (mut database, _) = listener.accept().unwrap();
    database.write_all(b"1").unwrap();
    while run.output().is_empty() {
        assert!(matches!(run.rest(), Outcome::Outside(_)));
    }
    assert!(matches!(run.rest(), Outcome::Outside(_)));
    database.write_all(b"2").unwrap();
    assert_eq!(run.finish(tree), "part");
}

#[test]
fn a_datagram_is_awaited_as_in_resolving_a_name() {
    let mut run = Run::new();
    run.supervisor.set_patience(Patience {
        opening: HOUR,
        ..IMPATIENT
    });
    let resolver = UdpSocket::bind("127.0.0.1:0").unwrap();
    let program = "
        client = socket.socket(type=socket.SOCK_DGRAM)
        client.sendto(b'?', ('127.0.0.1', int(os.environ['PORT'])))
        select.select([client], [], [], 3600), print(client.recv(1)), time.sleep(50_000)
    ";
    let tree = spawn_client(&mut run, resolver.local_addr().unwrap().port(), program);
    assert!(matches!(run.rest(), Outcome::Outside(_)));
    resolver
        .send_to(b"!", resolver.recv_from(&mut [0]).unwrap().1)
        .unwrap();
    assert_eq!(run.finish(tree), "b'!'");
}

#[test]
fn a_refused_connection_is_not_awaited() {
    let program = "
        closed, client = socket.socket(), socket.socket()
        closed.bind(('127.0.0.1', 0))
        print(errno.errorcode[client.connect_ex(closed.getsockname())], flush=True), time.sleep(50_000)
    ";
    let mut run = Run::new();
    run.spawn(python(program));
    assert_eq!(run.rest(), Outcome::Rest);
    assert_eq!(run.output(), "ECONNREFUSED");
}

#[test]
fn this_process_as_a_client_of_the_tree_is_not_outside() {
    let mut run = Run::new();
    let program = "
        listener = socket.create_server(('127.0.0.1', 0))
        print(listener.getsockname()[1], flush=True)
        peer, _ = listener.accept()
        peer.send(peer.recv(1)), peer.recv(1)
    ";
    run.spawn(python(program));
    assert_eq!(run.rest(), Outcome::Rest);
    let mut webhook = TcpStream::connect(format!("127.0.0.1:{}", run.output())).unwrap();
    webhook.write_all(b"?").unwrap();
    webhook.read_exact(&mut [0]).unwrap();
    assert_eq!(run.rest(), Outcome::Rest);
}

#[test]
fn a_hand_off_to_a_daemon_is_told_by_its_socket() {
    let mut run = Run::new();
    let path = run.folder.join("docker.sock");
    let _daemon = UnixListener::bind(&path).unwrap();
    run.spawn(python(
        "client = socket.socket(socket.AF_UNIX); client.connect('docker.sock'); client.recv(1)",
    ));
    assert_eq!(run.rest(), Outcome::Outside("docker.sock".into()));
    assert_eq!(
        run.supervisor.caveats(),
        [Caveat::Daemon("docker.sock".into())]
    );
}

#[test]
fn a_client_that_is_not_traced_is_told_from_one_that_is() {
    let mut run = Run::new();
    let (listener, port) = listen();
    let server = listener.local_addr().unwrap();
    spawn_client(
        &mut run,
        port,
        "socket.create_connection(('127.0.0.1', os.environ['PORT'])).recv(1)",
    );
    let (_open, traced) = listener.accept().unwrap();
    let untraced = TcpStream::connect(server).unwrap();
    assert!(!run.supervisor.is_untraced_client(traced, server));
    assert!(
        run.supervisor
            .is_untraced_client(untraced.local_addr().unwrap(), server)
    );
}
