#include "backends/python/bridge/interpreter.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <filesystem>
#include <system_error>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ulpgate::python {
namespace {

constexpr int channel_fd = 3;  // Where the host looks for its socket
constexpr timeval time_between_checks{.tv_usec = 50'000};

// Returns an errno value, or 0.
int spawn(pid_t& pid, std::vector<std::string> words, int channel) {
  std::vector<char*> argv(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, channel, channel_fd);
  posix_spawn_file_actions_addclosefrom_np(&actions, channel_fd + 1);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // What a kernel prints must not mix with the results.
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  const int error = posix_spawnp(&pid, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// Ends this process as the interpreter ended, with this status from waitpid.
[[noreturn]] void end_alike(int status) {
  if (WIFSIGNALED(status)) {
    std::signal(WTERMSIG(status), SIG_DFL);
    std::raise(WTERMSIG(status));
  }
  _exit(WEXITSTATUS(status));
}

}  // namespace

std::string plugin_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&plugin_folder), &library);
  return std::filesystem::absolute(library.dli_fname).parent_path();
}

Interpreter::Interpreter(const std::vector<std::string>& arguments) {
  const char* chosen = std::getenv("ULPGATE_PYTHON");
  program_ = chosen != nullptr && *chosen != '\0' ? chosen : "python3";
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "socketpair");
  }
  std::vector<std::string> words{program_, "-u", plugin_folder() + "/python/run_host.py"};
  words.insert(words.end(), arguments.begin(), arguments.end());
  const int error = spawn(pid_, words, ends[1]);
  close(ends[1]);
  socket_ = ends[0];
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(socket_, SOL_SOCKET, option, &time_between_checks, sizeof time_between_checks);
  }
  if (error != 0) {
    close(socket_);
    throw InputError("cannot start '{}': {}; set ULPGATE_PYTHON to a Python 3 with NumPy", program_,
                     std::strerror(error));
  }
}

Interpreter::~Interpreter() {
  // At the end of its channel it exits as any script does, with its atexit functions.
  shutdown(socket_, SHUT_RDWR);
  close(socket_);
  const int status = wait_for_exit();
  // While an error is on its way, that says more.
  if (status != 0 && std::uncaught_exceptions() == 0) end_alike(status);
}

int Interpreter::wait_for_exit() const {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  return status;
}

// The socket alone cannot tell, where a helper process of the user's holds its other end.
bool Interpreter::is_worth_retrying() const {
  if (errno != EAGAIN && errno != EINTR) return false;
  siginfo_t child{};
  return waitid(P_PID, pid_, &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid == 0;
}

bool Interpreter::receive_all(char* data, size_t size) const {
  while (size > 0) {
    const ssize_t count = recv(socket_, data, size, 0);
    if (count < 0 && is_worth_retrying()) continue;
    if (count <= 0) return false;
    data += count;
    size -= count;
  }
  return true;
}

void Interpreter::send(const Message& message, int fd) const {
  std::string bytes(sizeof(uint32_t), '\0');
  for (const std::string& field : message) bytes.append(field.c_str()).push_back('\0');
  const auto length = static_cast<uint32_t>(bytes.size() - sizeof(uint32_t));
  std::memcpy(bytes.data(), &length, sizeof length);

  iovec rest{bytes.data(), bytes.size()};
  msghdr header{.msg_iov = &rest, .msg_iovlen = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof fd)> control{};
  if (fd >= 0) {
    header.msg_control = control.data();
    header.msg_controllen = control.size();
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    *rights = {.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  }
  while (rest.iov_len > 0) {
    const ssize_t count = sendmsg(socket_, &header, MSG_NOSIGNAL);
    if (count < 0 && is_worth_retrying()) continue;
    if (count < 0) return;
    rest = {static_cast<char*>(rest.iov_base) + count, rest.iov_len - count};
    header.msg_controllen = 0;
  }
}

Message Interpreter::receive() const {
  uint32_t length = 0;
  if (!receive_all(reinterpret_cast<char*>(&length), sizeof length)) return {};
  std::string bytes(length, '\0');
  if (!receive_all(bytes.data(), length)) return {};
  Message message = split(bytes, '\0');
  message.pop_back();
  return message;
}

void Interpreter::die_alike() const { end_alike(wait_for_exit()); }

}  // namespace ulpgate::python
