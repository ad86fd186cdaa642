/* Gathers the __shared__ variables, so that the emulator can poison them. The linker would mark the bounds of a section
   named like an identifier by itself, but AddressSanitizer leaves the variables of such a section unchecked. */
SECTIONS {
    .emulated_shared : ALIGN(8) {
        emulated_shared_begin = .;
        *(.emulated_shared)
        . = ALIGN(8);
        emulated_shared_end = .;
    }
} INSERT AFTER .data;
