/* Reads samples from the UART, a byte for each feature, and prints each one's class on a line. */

#include <generated/csr.h>
#include <generated/mem.h>
#include <irq.h>

#include "net_driver.h"

static net_device device;
static net_answer answer;
static net_status outcome;
static volatile bool is_finished;

static uint8_t receive(void) {
  while (uart_rxempty_read()) {}
  const uint8_t byte = uart_rxtx_read();
  uart_ev_pending_write(1 << CSR_UART_EV_PENDING_RX_OFFSET);
  return byte;
}

static void send(char letter) {
  while (uart_txfull_read()) {}
  uart_rxtx_write(letter);
}

static void send_number(uint32_t number) {
  if (number >= 10) send_number(number / 10);
  send('0' + number % 10);
}

void isr(void) {
  outcome = net_finish(&device, &answer);
  is_finished = true;
}

static net_status classify(const uint8_t *features) {
  static net_sample sample;
  is_finished = false;
  net_status status = net_encode_bytes(features, &sample);
  if (status == NET_OK) status = net_start(&device, &sample);
  if (status != NET_OK) return status;
  /* The CPU is free until the interrupt, after which the compiler must read memory anew. */
  while (!is_finished) {}
  __asm__ volatile("" ::: "memory");
  return outcome;
}

int main(void) {
  static uint8_t features[NET_FEATURES];
  net_open(&device, net_memory_mapped, (void *)NET_BASE);
  irq_setmask(1 << NET_INTERRUPT);
  irq_setie(1);
  for (;;) {
    for (uint32_t n = 0; n < NET_FEATURES; n++) features[n] = receive();
    const net_status status = classify(features);
    if (status != NET_OK) send('!');
    send_number(status == NET_OK ? net_class(&answer) : status);
    send('\n');
  }
}
