namespace PvsPortal
{
    using System;

    // An open key, file or folder.
    internal abstract class Handle : IDisposable
    {
        protected const uint NameNotFound = 0xC0000034;
        const uint BufferOverflow = 0x80000005, NoMoreEntries = 0x8000001A, BufferTooSmall = 0xC0000023;

        // Owner, group, DACL, SACL and integrity label; and, from Windows 8 on, whatever else.
        const uint WholeDescriptor = 0x1001F;

        protected readonly IntPtr Value;

        protected Handle(IntPtr value)
        {
            Value = value;
        }

        protected delegate uint Query(byte[] buffer, out int length);

        public byte[] ReadSecurity()
        {
            return Ask("read its permissions", 1024, (byte[] buffer, out int length) =>
                Native.NtQuerySecurityObject(Value, WholeDescriptor, buffer, buffer.Length, out length));
        }

        public void ExpectSecurity(byte[] expected)
        {
            Surprise.Unless(Descriptor.Same(ReadSecurity(), expected), "its permissions are not what the plan expects");
        }

        // Unlike SetSecurityInfo, this call changes the one object and none of its children.
        public void WriteSecurity(byte[] descriptor)
        {
            Surprise.OnStatus(
                Native.NtSetSecurityObject(Value, WholeDescriptor, Descriptor.ForWindows(descriptor)),
                "set its permissions");
            Surprise.Unless(
                Descriptor.Same(ReadSecurity(), descriptor), "its permissions did not read back as set");
        }

        public void Dispose()
        {
            Native.NtClose(Value);
        }

        // The answer to a query, in a buffer that grows to fit; null if there is no such name or index.
        protected static byte[] Ask(string action, int size, Query query)
        {
            while (true)
            {
                var buffer = new byte[size];
                int length;
                uint status = query(buffer, out length);
                if (status == NameNotFound || status == NoMoreEntries) return null;
                if (status != BufferOverflow && status != BufferTooSmall)
                {
                    Surprise.OnStatus(status, action);
                    Array.Resize(ref buffer, length);
                    return buffer;
                }
                size = Math.Max(length, checked(size * 2));
            }
        }
    }
}
