#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace ulpgate::python {

// A length, then fields that each end in a zero byte. ulpgate_host/channel.py is the other end.
using Message = std::vector<std::string>;

// The user's Python, as a child process that runs ulpgate_host.
class Interpreter {
 public:
  // `arguments` go to the host. Throws InputError if the program cannot be started.
  explicit Interpreter(const std::vector<std::string>& arguments);
  // Waits for its normal end. If that goes wrong, this process ends as in die_alike().
  ~Interpreter();
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;

  const std::string& program() const { return program_; }
  // `fd`, if given, travels with the message. A dead interpreter shows in the next receive().
  void send(const Message& message, int fd = -1) const;
  // Empty if the interpreter has died.
  Message receive() const;
  // Ends this process as the dead interpreter ended, so that its crash is reported as any
  // backend's is, and the next case gets a new worker.
  [[noreturn]] void die_alike() const;

 private:
  int wait_for_exit() const;
  // After a call on the socket has failed.
  bool is_worth_retrying() const;
  bool receive_all(char* data, size_t size) const;

  std::string program_;
  pid_t pid_ = -1;
  int socket_ = -1;
};

// The folder of the plugin, where its Python sources lie.
std::string plugin_folder();

}  // namespace ulpgate::python
