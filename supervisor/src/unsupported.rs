//! Stands in for the tracer where there is none. The constructors fail, so no other method can be
//! reached.

use std::{
    io,
    net::{IpAddr, SocketAddr},
    process::{Command, ExitStatus},
    sync::Arc,
    task::Waker,
    time::Duration,
};

use crate::{Caveat, Layout, Outcome, Patience, SpawnError, Tree, Unavailable};

#[derive(Clone, Copy, Debug)]
pub struct ThreadId;

impl ThreadId {
    pub fn current() -> Self {
        Self
    }
}

pub enum Page {}

impl Page {
    pub fn new(_: Duration) -> Result<Self, Unavailable> {
        Err(Unavailable::Platform)
    }

    pub fn elapsed(&self) -> Duration {
        match *self {}
    }
}

pub enum TracerThread {}

impl TracerThread {
    pub fn start(_: Arc<Page>) -> Result<Self, Unavailable> {
        Err(Unavailable::Platform)
    }

    pub fn call<T>(&self, _: impl FnOnce(&mut Tracer) -> T) -> T {
        match *self {}
    }

    pub fn waker(&self) -> Waker {
        match *self {}
    }

    pub fn jobs(&self) -> Jobs {
        match *self {}
    }
}

#[derive(Clone)]
pub enum Jobs {}

impl Jobs {
    pub fn call<T>(&self, _: impl FnOnce(&mut Tracer) -> T) -> Option<T> {
        match *self {}
    }
}

pub enum Notified {}

impl Notified {
    pub fn new(_: fn(IpAddr) -> bool) -> Result<Self, Unavailable> {
        Err(Unavailable::Refused {
            what: "seccomp notifications",
            cause: io::Error::other("they need Linux on x86-64"),
        })
    }

    pub fn spawn(self: Arc<Self>, _: &mut Command) -> io::Result<std::process::Child> {
        match *self {}
    }

    pub fn listener(&self, _: u16) -> Option<SocketAddr> {
        match *self {}
    }
}

pub enum Namespaces {}

impl Namespaces {
    pub fn open(_: &Layout, _: Option<&Page>) -> Result<Self, Unavailable> {
        Err(Unavailable::Refused {
            what: "a mount namespace",
            cause: io::Error::other("it needs Linux on x86-64"),
        })
    }

    pub fn enclose(&self, _: &mut Command) -> io::Result<()> {
        match *self {}
    }
}

pub enum Tracer {}

macro_rules! unreachable_methods {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        impl Tracer {
            $(pub fn $name(&mut self $(, _: $argument)*) $(-> $result)? { match *self {} })*
        }
    };
}

unreachable_methods! {
    spawn(Command) -> Result<Tree, SpawnError>;
    kill(Tree);
    signal(Tree, i32);
    signal_all(Tree, i32);
    is_alive(Tree) -> bool;
    exit_status(Tree) -> Option<ExitStatus>;
    advance_to(Duration, Duration, Duration) -> Outcome;
    run_until_idle(Duration) -> Outcome;
    step(Duration, Duration, Duration) -> Outcome;
    run_on(Duration) -> Outcome;
    jump_to(Duration);
    set_time_of_day_back(Duration);
    next_deadline() -> Option<Duration>;
    follow_real_time(bool);
    declare_port(u16);
    isolate_network(fn(IpAddr) -> bool);
    listener(u16) -> Option<SocketAddr>;
    pass(Duration);
    enlist(ThreadId);
    await_input();
    set_patience(Patience);
    caveats() -> Vec<Caveat>;
    is_untraced_client(SocketAddr, SocketAddr) -> bool;
}
