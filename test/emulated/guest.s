# A boot sector that enters 64-bit mode, enables AVX-512, and then calls each kernel that the host asks for.
# The mailbox holds a marker for the host to find, the number of blocks to run (0 when done), and then the frame.
.set MAILBOX, 0x1000000
.set MEMORY_END, 0x1f000000
.code16
  cli
  cld
  xor %ax, %ax
  mov %ax, %ds
  mov %ax, %es
  mov $2, %al
  out %al, $0x92            # Opens address line 20.
  mov $0x1000, %di          # Page tables that map the first GiB onto itself.
  mov $0x1800, %cx
  xor %ax, %ax
  rep stosw
  movl $0x2003, 0x1000
  movl $0x3003, 0x2000
  mov $0x3000, %di
  mov $0x83, %eax
1:
  mov %eax, (%di)
  add $0x200000, %eax
  add $8, %di
  cmp $0x4000, %di
  jb 1b
  mov $0x1000, %eax
  mov %eax, %cr3
  mov $0x40620, %eax        # Paging extensions, SSE and XSAVE.
  mov %eax, %cr4
  mov $0xc0000080, %ecx
  rdmsr
  or $0x100, %eax
  wrmsr
  lgdt descriptor
  mov $0x80000033, %eax
  mov %eax, %cr0
  ljmp $8, $long
.code64
long:
  mov $0xe7, %eax           # The registers of SSE, AVX and AVX-512.
  xor %edx, %edx
  xor %ecx, %ecx
  xsetbv
  mov $MAILBOX, %esp
  mov %esp, %edi
2:
  movq $0, (%rdi)           # Bochs lays memory out in the order of first use, so this makes it contiguous.
  add $0x1000, %edi
  cmp $MEMORY_END, %edi
  jb 2b
  movl $0x6c6c7570, MAILBOX # "pullback"
  movl $0x6b636162, MAILBOX + 4
3:
  mov MAILBOX + 8, %rcx
  test %rcx, %rcx
  jz 3b
  mov $MAILBOX + 64, %edi
  xor %esi, %esi
  xor %edx, %edx
  call *(%rdi)
  movq $0, MAILBOX + 8
  jmp 3b
segments:
  .quad 0, 0x00209a0000000000
descriptor:
  .word 15
  .long segments
.org 510
  .word 0xaa55
